import { describe, expect, test } from "vitest";
import { parseNetwork, refuseAddress, refuseUrl } from "../../src/destinations/address-guard.js";
import { permittedAddresses } from "../../src/destinations/http/connector.js";

// Nothing in this file opens a socket.

const policyOf = (networks: string[] = [], allowHttp = false) => ({
  allowNetwork: networks.map(parseNetwork),
  allowHttp,
});
const DEFAULT = policyOf();

const NOT_PUBLIC = `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.255.254 172.16.0.1 172.31.255.255 192.168.1.1 192.0.0.1
  192.0.2.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fc00::1 fd12::1 fec0::1 ff02::1
  2001:db8::1 2001::1 100::1 4000::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::1`;
const METADATA = `169.254.169.254 169.254.0.1 fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16 ::ffff:169.254.169.254
  64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::`;
const PUBLIC = "1.1.1.1 172.15.255.255 172.32.0.1 100.63.255.255 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101";

test.each(NOT_PUBLIC.split(/\s+/))("%s is refused by default", (address) => {
  expect(refuseAddress(address, "https:", DEFAULT)).toMatch(/not a public address/);
});

test.each(METADATA.split(/\s+/))("%s is refused even where every network is allowed", (address) => {
  expect(refuseAddress(address, "https:", policyOf(["0.0.0.0/0", "::/0"], true))).toMatch(/never allowed/);
});

test.each(PUBLIC.split(/\s+/))("%s is allowed over HTTPS, and over HTTP only on request", (address) => {
  expect(refuseAddress(address, "https:", DEFAULT)).toBeUndefined();
  expect(refuseAddress(address, "http:", policyOf(["10.0.0.0/8"]))).toMatch(/HTTPS/);
  expect(refuseAddress(address, "http:", policyOf([], true))).toBeUndefined();
});

test("an allowed network opens itself and nothing else", () => {
  const policy = policyOf(["10.1.0.0/16", "fd00:1::/32"]);
  for (const address of ["10.1.2.3", "::ffff:10.1.2.3", "fd00:1::5"])
    expect(refuseAddress(address, "http:", policy)).toBeUndefined();
  for (const address of ["10.2.0.1", "127.0.0.1", "fd00:2::5", "not an address"])
    expect(refuseAddress(address, "https:", policy)).toBeDefined();
  expect(refuseAddress("10.1.2.3", "http:", policyOf([], true))).toBeDefined();
});

test.each(["10/8", "10.0.0.0/33", "10.0.0.0/", "010.0.0.1", "localhost", "10.0.0.0/8/8", ""])(
  "%j is not a network",
  (text) => {
    expect(() => parseNetwork(text)).toThrow(/not a network/);
  },
);

describe("at registration", () => {
  test.each([
    ...[
      "127.0.0.1",
      "127.1",
      "2130706433",
      "0x7f.0.0.1",
      "0177.0.0.1",
      "１２７.０.０.１",
      "127.0.0.1.",
      "0",
      "[::1]",
      "[::ffff:10.0.0.1]",
    ].map((host) => `https://${host}/`),
    ...["localhost", "LOCALHOST.", "app.localhost", "example.com@10.0.0.1", "169.254.169.254"].map(
      (host) => `https://${host}/`,
    ),
    ...["http://example.com/", "http://1.1.1.1/", "ftp://example.com/", "file:///etc/passwd"],
  ])("%s is refused", (url) => {
    expect(refuseUrl(new URL(url), DEFAULT)).toBeDefined();
  });

  test("a name passes, to be judged when it is dialled", () => {
    expect(refuseUrl(new URL("https://intranet.example/"), DEFAULT)).toBeUndefined();
    expect(refuseUrl(new URL("http://billing:8080/"), policyOf(["10.0.0.0/8"]))).toBeUndefined();
    expect(refuseUrl(new URL("http://localhost:3000/"), policyOf(["127.0.0.0/8"]))).toBeUndefined();
  });
});

describe("at connection", () => {
  const judge = (answer: string[], protocol = "https:", policy = DEFAULT) =>
    permittedAddresses("hooks.example", protocol, { policy, resolve: async () => answer });

  test("every address of a name must pass, and the refusal does not reveal it", async () => {
    expect(await judge(["1.1.1.1", "2606:4700::1111"])).toEqual(["1.1.1.1", "2606:4700::1111"]);
    for (const answer of [["10.9.8.7"], ["1.1.1.1", "10.9.8.7"], ["::ffff:10.9.8.7", "1.1.1.1"]]) {
      const error = await judge(answer).catch((thrown) => thrown);
      expect(error.kind).toBe("blocked_address");
      expect(error.message).not.toContain("10.9.8.7");
    }
  });

  test("plain HTTP to a name that turns out to be public is refused", async () => {
    await expect(judge(["1.1.1.1"], "http:", policyOf(["10.0.0.0/8"]))).rejects.toThrow(/HTTPS/);
  });

  test("no answer is a DNS failure", async () => {
    await expect(judge([])).rejects.toMatchObject({ kind: "dns" });
  });
});
