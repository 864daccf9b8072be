import { createHmac } from "node:crypto";
import { createRequire } from "node:module";
import { parseSync } from "rolldown/utils";
import { expect, test } from "vitest";
import { filesIn, read } from "../docs/pages.js";
import { ROOT } from "../support/cli.js";
import { ENTRIES } from "./declarations.js";

const require = createRequire(ROOT);
const [main, signatures, testing] = ["hookwright", "hookwright/signatures", "hookwright/testing"].map((name) => {
  const { code, commonjs } = ENTRIES.find((entry) => entry.name === name)!;
  return { esm: require(ROOT + code), commonjs: require(ROOT + commonjs) };
});
const CROSSINGS = [
  ["esm", "commonjs"],
  ["commonjs", "esm"],
] as const;

test.each(ENTRIES)("Node's require takes the ES modules of $name, and the other build has the same names", (entry) => {
  expect(require.resolve(entry.name)).toBe(ROOT + entry.code);
  expect(Object.keys(require(ROOT + entry.commonjs)).sort()).toEqual(Object.keys(require(entry.name)).sort());
});

test("the CommonJS build has no import(), which Jest cannot run", () => {
  const files = filesIn("dist/commonjs", ".cjs");
  expect(files).not.toEqual([]);
  const hasImport = (file: string) => parseSync("any.cjs", read(file)).module.dynamicImports.length > 0;
  expect(hasImport("dist/store/open.js")).toBe(true);
  expect(files.filter(hasImport)).toEqual([]);
});

test("the CommonJS build of the signatures needs no package", () => {
  const needed = (file: string): string[] =>
    [...read(`dist/commonjs/${file}`).matchAll(/require\("(.*?)"\)/g)].flatMap(([, name]) =>
      name.startsWith("./") ? needed(name) : name,
    );
  expect(needed("signatures.cjs")).toContain("node:crypto");
  expect(needed("signatures.cjs").filter((name) => !name.startsWith("node:"))).toEqual([]);
});

test.each(CROSSINGS)(
  "an error of the %s build is an instance of its class in the %s build, and of no other",
  (a, b) => {
    const classes = (build: typeof a) => {
      const { HookwrightError, PermanentError, RetryAfter } = main[build];
      return [HookwrightError, PermanentError, RetryAfter, signatures[build].VerificationError];
    };
    for (const [index, Class] of classes(a).entries()) {
      const Other = classes(b)[index];
      expect(Other).not.toBe(Class);
      expect(classes(b).filter((each) => new Class("5s") instanceof each)).toEqual([Other]);
      class Own extends Class {}
      expect([new Own("5s") instanceof Other, new Own("5s") instanceof Own]).toEqual([true, true]);
      expect(new Other("5s") instanceof Own).toBe(false);
      for (const value of [null, "text", new Error(), { name: Class.name }]) expect(value instanceof Other).toBe(false);
    }
  },
);

test.each(CROSSINGS)(
  "raw JSON, a provider and a handler's error of the %s build work in the %s build",
  async (a, b) => {
    const { rawJson, defineProvider, PermanentError } = main[a];
    const signature = { algorithm: "hmac-sha256", header: "Acme-Signature" };
    const acme = defineProvider({ name: "acme", signature, event: { id: "/id", type: "/type" } });
    const { hooks, close } = await testing[b].testInstance({
      providers: [acme],
      logger: { info() {}, warn() {}, error() {} },
    });
    const receiver = await testing[a].recordingReceiver();
    try {
      await hooks.apps.create({ uid: "acme", name: "Acme" });
      await hooks.endpoints.create("acme", { url: receiver.url });
      await hooks.publish("acme", { type: "a", payload: rawJson('{ "n": 1.0 }') });

      await hooks.sources.upsert({ uid: "shop", type: "acme", config: { secret: "secret" } });
      hooks.handle("shop", "*", () => Promise.reject(new PermanentError("No such order.")));
      const body = '{"id":"1","type":"a"}';
      const send = async (secret: string) => {
        const headers = { "acme-signature": createHmac("sha256", secret).update(body).digest("hex") };
        const request = new Request("http://127.0.0.1/", { method: "POST", headers, body });
        return (await hooks.receiver("shop").fetch(request)).status;
      };
      expect([await send("wrong"), await send("secret")]).toEqual([401, 200]);

      await testing[a].drain(hooks);
      expect(receiver.requests).toMatchObject([{ body: Buffer.from('{ "n": 1.0 }') }]);
      const [{ id }] = (await hooks.sources.messages.list("shop")).data;
      const attempts = await hooks.sources.attempts.listByMessage("shop", id);
      expect(attempts.data).toMatchObject([{ error: { code: "permanent_error" } }]);
    } finally {
      await Promise.all([close(), receiver.close()]);
    }
  },
);
