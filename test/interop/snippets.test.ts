import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import type { SchemeName } from "../../src/signatures/index.js";
import { type Language, verifyingSnippet } from "../../web/src/endpoints/snippets.js";
import { launch, ROOT } from "../support/cli.js";
import { tempFolder } from "../support/folder.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";

const PACKAGES = `${ROOT}node_modules/.cache/interop/snippets`;

/** `both` says that a header has room for the old and the new secret's signatures. */
const SCHEMES: { signatureScheme: SchemeName; customScheme?: any; both?: boolean; timed?: boolean }[] = [
  { signatureScheme: "standard", both: true, timed: true },
  { signatureScheme: "svix", both: true, timed: true },
  { signatureScheme: "standard-ed25519", both: true, timed: true },
  { signatureScheme: "stripe", both: true, timed: true },
  { signatureScheme: "x-webhook-v1", both: true, timed: true },
  { signatureScheme: "x-webhook-sha256", timed: true },
  { signatureScheme: "github" },
  { signatureScheme: "custom", customScheme: { signatureHeader: "Sig", hash: "sha1", secretEncoding: "hex" } },
  {
    signatureScheme: "custom",
    customScheme: { signatureHeader: "Sig", hash: "sha512", encoding: "base64", secretEncoding: "base64" },
  },
  {
    signatureScheme: "custom",
    customScheme: {
      signatureHeader: "Acme-Signature",
      idHeader: "Acme-Id",
      timestampHeader: "Acme-Time",
      signed: '☃🎉"\\{id}:{timestamp}:{body}',
      prefix: 'v"=',
    },
    timed: true,
  },
];

/** Each harness imports the snippets from their files, and prints what each says of its requests. */
const HARNESSES: Record<Language, { extension: string; command: string; code: string }> = {
  node: {
    extension: "mjs",
    command: process.execPath,
    code: `
import { readFileSync } from "node:fs";
for (const [index, requests] of JSON.parse(readFileSync("requests.json")).entries()) {
  const { isGenuine } = await import("./verify" + index + ".mjs");
  const verdict = ([name, { body, headers, secret }]) => [name, isGenuine(Buffer.from(body, "hex"), headers, secret)];
  console.log(JSON.stringify(Object.fromEntries(Object.entries(requests).map(verdict))));
}`,
  },
  python: {
    extension: "py",
    command: "python3",
    code: `
import importlib, json
for index, requests in enumerate(json.load(open("requests.json", "rb"))):
    is_genuine = importlib.import_module(f"verify{index}").is_genuine
    print(json.dumps({name: is_genuine(bytes.fromhex(r["body"]), r["headers"], r["secret"]) for name, r in requests.items()}))`,
  },
};

beforeAll(async () => {
  const args = ["-m", "pip", "install", "--quiet", "--target", PACKAGES, "cryptography==48.0.0"];
  const { code, stderr } = await launch("python3", args, { atEnd: () => {} }).exited;
  expect(code, stderr).toBe(0);
});

/** Gives each scheme's delivery during a rotation, from a server whose clock is this far ahead. */
async function deliveries(aheadMs: number) {
  const receiver = await startReceiver();
  const { hooks } = await openInstance({ clock: { now: () => Date.now() + aheadMs } });
  await hooks.start();
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  const secrets = [];
  for (const [index, { signatureScheme, customScheme }] of SCHEMES.entries()) {
    const url = `${receiver.url}/${index}`;
    const { id } = await hooks.endpoints.create("acme", { url, signatureScheme, customScheme });
    const old = await hooks.endpoints.getSecret("acme", id);
    await hooks.endpoints.rotateSecret("acme", id, {});
    secrets.push({ old, secret: await hooks.endpoints.getSecret("acme", id) });
  }
  await hooks.publish("acme", { type: "invoice.paid", data: { name: "Zoë ☃ 🎉" } });
  const arrivals = await receiver.received(SCHEMES.length);
  return secrets.map((pair, index) => {
    const { body, text, headers } = arrivals.find(({ path }) => path === `/${index}`)!;
    expect(text).toContain("Zoë ☃ 🎉");
    return { ...pair, body: body.toString("hex"), headers };
  });
}

test.each(Object.entries(HARNESSES))(
  "the portal's %s snippets take a real delivery, and refuse a changed, forged or mistimed one",
  async (language, { extension, command, code }) => {
    const [fresh, stale, early] = [await deliveries(0), await deliveries(-600_000), await deliveries(600_000)];
    const requests = fresh.map((real, index) => ({
      real,
      oldSecret: { ...real, secret: real.old },
      otherSecret: { ...real, secret: stale[index].secret },
      changedBody: { ...real, body: `${real.body}20` },
      unsigned: { ...real, headers: {} },
      garbled: { ...real, headers: Object.fromEntries(Object.keys(real.headers).map((name) => [name, "t=²,v1a,é"])) },
      stale: stale[index],
      early: early[index],
    }));
    const cwd = tempFolder();
    writeFileSync(join(cwd, "requests.json"), JSON.stringify(requests));
    writeFileSync(join(cwd, `harness.${extension}`), code);
    for (const [index, { signatureScheme, customScheme }] of SCHEMES.entries()) {
      const snippet = verifyingSnippet(language as Language, signatureScheme, customScheme);
      writeFileSync(join(cwd, `verify${index}.${extension}`), snippet);
    }

    const result = await launch(command, [`harness.${extension}`], { cwd, env: { PYTHONPATH: PACKAGES } }).exited;
    expect(result.code, result.stderr).toBe(0);
    const lines = result.stdout.trim().split("\n");
    expect(lines.map((line, index) => [SCHEMES[index].signatureScheme, JSON.parse(line)])).toEqual(
      SCHEMES.map(({ signatureScheme, both = false, timed }) => [
        signatureScheme,
        {
          real: true,
          oldSecret: both,
          otherSecret: false,
          changedBody: false,
          unsigned: false,
          garbled: false,
          stale: !timed,
          early: !timed,
        },
      ]),
    );
  },
);
