import { createSocket } from "node:dgram";
import { Resolver } from "node:dns/promises";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createResolver } from "../../src/destinations/resolver.js";
import { tempFolder } from "../support/folder.js";

/** A loopback DNS server that knows `quick.test`, denies `unknown.test`, and ignores the rest and all AAAA queries. */
async function resolverWithStubDns() {
  const server = createSocket("udp4");
  server.on("message", (query, peer) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5);
    const reply = (code: number, answer: number[]) => {
      const header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, answer.length ? 1 : 0, 0, 0, 0, 0];
      server.send(Buffer.from([...header, ...question, ...answer]), peer.port, peer.address);
    };
    const name = question.toString("latin1").toLowerCase();
    if (name.includes("unknown")) reply(3, []);
    else if (name.includes("quick") && question.at(-3) === 1)
      reply(0, [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 7]);
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  const dns = new Resolver({ timeout: 5000, tries: 10 });
  dns.setServers([`127.0.0.1:${server.address().port}`]);
  const hostsFile = join(tempFolder(), "hosts");
  writeFileSync(hostsFile, "# 127.0.0.5 unknown.test\r\n127.0.0.9\tother Listed.test # a note\r\n");
  const resolver = createResolver({ searchDomains: false, dns, hostsFile });
  onTestFinished(() => {
    resolver.close();
    server.close();
  });
  return resolver;
}

test("names whose DNS never answers do not hold up one whose does", async () => {
  const { resolve } = await resolverWithStubDns();
  let ended = 0;
  for (let i = 0; i < 32; i++) resolve(`slow-${i}.test`).catch(() => ended++);
  expect(await resolve("quick.test")).toEqual(["127.0.0.7"]);
  expect(ended).toBe(0);
});

test("the hosts file comes first, and an unknown name is an error", async () => {
  const { resolve } = await resolverWithStubDns();
  expect(await resolve("listed.test")).toEqual(["127.0.0.9"]);
  await expect(resolve("unknown.test")).rejects.toMatchObject({ code: "ENOTFOUND" });
});
