import { describe, expect, test } from "vitest";
import { defineDestination } from "../../src/index.js";
import { caller } from "../support/http.js";
import { EVENT } from "../support/instance.js";
import { emptied, ON_SQLITE, shareServer } from "../support/shared.js";

const MAIN = "/app/acme/endpoint/main";
const PASSWORD = "hunter2-hunter2";
const SECRET = { type: "string", writeOnly: true } as const;

describe.runIf(ON_SQLITE)("the secrets of an endpoint that has a config", () => {
  const sent: string[] = [];
  const kindNamed = (kind: string) =>
    defineDestination({
      kind,
      title: kind,
      guarded: true,
      config: { type: "object", properties: { host: { type: "string" }, password: SECRET, proxy: SECRET } },
      // The address stays the same when the server changes, and has a part that is masked for a customer's script.
      describe: () => "https://queue.example/?name=orders",
      open: ({ host }) => ({ send: async ({ headers }) => void sent.push(`${host} ${headers.note}`) }),
    });
  const destinations = [kindNamed("offered"), kindNamed("ours")];
  const api = emptied(shareServer({ publicUrl: "http://127.0.0.1", destinations, customerKinds: ["offered", "sqs"] }));

  async function setUp(kind: string, config: Record<string, unknown>, { scripted = false } = {}) {
    const { hooks, url, call } = api;
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    await hooks.endpoints.create("acme", { uid: "main", kind, config });
    if (scripted)
      await hooks.endpoints.patchTransformation("acme", "main", {
        code: "function handler(webhook) { webhook.headers = { note: webhook.env.KEY ?? 'none' }; return webhook; }",
        variables: { KEY: "the-operators-key" },
        enabled: true,
      });
    const customer = async (options = {}) => caller(url, (await hooks.portal.access("acme", options)).token);
    const { token } = await hooks.tokens.create({ name: "writer", scopes: ["read", "write"] });
    return { hooks, call, customer, writer: caller(url, token) };
  }

  test("a script's secret variables do not follow a customer's change of the config", async () => {
    const { hooks, call, customer } = await setUp("offered", { host: "ours" }, { scripted: true });
    async function deliver() {
      const count = sent.length;
      await hooks.publish("acme", EVENT);
      await expect.poll(() => sent.length).toBe(count + 1);
    }
    await deliver();
    expect((await (await customer())("PATCH", MAIN, { config: { host: "theirs" } })).status).toBe(200);
    await deliver();
    expect((await call("PATCH", MAIN, { config: { password: PASSWORD } })).status).toBe(200);
    await deliver();
    expect(sent).toEqual(["ours the-operators-key", "theirs none", "theirs none"]);
  });

  test("whoever may not read a script cannot change the config that it is sent by", async () => {
    const config = {
      queueUrl: "http://127.0.0.1:1/1/a",
      region: "eu-west-1",
      roleArn: "arn:aws:iam::123456789012:role/a",
    };
    const { customer, writer } = await setUp("sqs", config, { scripted: true });
    const link = await customer({ capabilities: ["ViewBase", "ManageEndpoint"] });
    const moved = { config: { ...config, queueUrl: "http://127.0.0.1:2/1/a" } };
    for (const call of [link, writer]) {
      expect((await call("PATCH", MAIN, { config, description: "Orders" })).status).toBe(200);
      for (const method of ["PATCH", "PUT"]) {
        expect((await call(method, MAIN, { kind: "sqs", ...moved })).status).toBe(403);
        expect((await call(method, "/app/acme/destination/main", { type: "sqs", ...moved })).status).toBe(403);
      }
    }
  });

  test("a right guess at a secret gets the same answer as a wrong one", async () => {
    const { customer, writer } = await setUp("ours", { password: PASSWORD });
    for (const call of [await customer(), writer])
      for (const password of [PASSWORD, "wrong"]) {
        const reply = await call("POST", "/app/acme/endpoint-kind/test", { endpoint: "main", config: { password } });
        expect(reply.status).toBe(403);
      }
  });

  test("a guess at an input's secret is refused, also if it is right", async () => {
    const config = { servers: "127.0.0.1:1", stream: "ORDERS", token: PASSWORD };
    await api.hooks.inputs.create({ name: "orders", kind: "nats", config, paused: true });
    const { token } = await api.hooks.tokens.create({ name: "admin", scopes: ["read", "admin"] });
    const patch = async (changes: object) => (await caller(api.url, token)("PATCH", "/input/orders", changes)).status;
    expect([await patch({ paused: true }), await patch({ config: { token: PASSWORD } })]).toEqual([200, 403]);
  });

  test("a new secret, which may name a server, cannot be added beside one that the caller does not know", async () => {
    const { customer, writer } = await setUp("offered", { password: PASSWORD });
    const change = { config: { proxy: "theirs" } };
    expect((await (await customer())("PATCH", MAIN, change)).status).toBe(422);
    expect((await writer("PATCH", MAIN, change)).status).toBe(403);
  });
});
