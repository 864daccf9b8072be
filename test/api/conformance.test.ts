import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { ON_SQLITE, shareServer } from "../support/shared.js";

describe.runIf(ON_SQLITE)("the server keeps to its OpenAPI document", () => {
  const site = shareServer();

  async function operations(): Promise<any[]> {
    const { paths } = (await site.call("GET", "/openapi.json")).json;
    return Object.entries<any>(paths).flatMap(([path, item]) =>
      Object.entries<any>(item).map(([method, operation]) => ({ path, method, ...operation })),
    );
  }

  test("a request that Node cannot read gets an error of the usual form", async () => {
    const { status, json } = await site.call("GET", `/app?iterator=${"a".repeat(20_000)}`);
    expect([status, json]).toEqual([431, { code: "bad_request", detail: expect.stringContaining("too long") }]);

    const socket = connect(Number(new URL(site.url).port), "127.0.0.1");
    await once(socket, "connect");
    socket.write("GET /api/v1/app HTTP/1.1\r\nno colon\r\n\r\n");
    expect(await text(socket)).toMatch(/^HTTP\/1.1 400 .*\{"code":"bad_request","detail":"[^"]+"\}$/s);
  });

  test("every POST refuses an idempotency key that is too long", async () => {
    const posts = (await operations()).filter(({ method }) => method === "post");
    expect(posts.length).toBeGreaterThan(50);
    for (const { path } of posts) {
      const filled = path.replace(/.*\/api\/v1/, "").replace(/\{\w+\}/g, "a");
      const { json } = await site.call("POST", filled, {}, { "idempotency-key": "k".repeat(1025) });
      expect(json?.detail, path).toMatchObject([{ loc: ["header", "idempotency-key"] }]);
    }
  });

  test("a 422 names the part of the request that is at fault", async () => {
    const { id } = await site.hooks.tokens.create({ name: "a" });
    const placeOf = async (method: string, path: string) => (await site.call(method, path)).json.detail[0].loc;
    expect(await placeOf("DELETE", `/token/${id}?grace=soon`)).toEqual(["query", "grace"]);
    expect(await placeOf("PUT", "/group/a%20b")).toEqual(["path", "group_id"]);
  });

  test("no query parameter is said to take null", async () => {
    const parameters = (await operations()).flatMap(({ parameters = [] }) => parameters);
    const schemas = parameters.filter((parameter) => parameter.in === "query").map(({ schema }) => schema);
    expect(schemas.length).toBeGreaterThan(100);
    expect(
      schemas.filter(({ type, enum: values = [] }) => [type].flat().includes("null") || values.includes(null)),
    ).toEqual([]);
  });

  test("its patterns take an emoji and refuse NUL, in an engine that reads UTF-16 too", async () => {
    const { text: document, json } = await site.call("GET", "/openapi.json");
    expect(document.match(/"pattern":"[^"]*\\\\u[^"]*"/g)).toBeNull();
    const pattern = new RegExp(json.components.schemas.ApplicationIn.properties.name.pattern);
    expect([pattern.test("Acme 🚀"), pattern.test("a\0")]).toEqual([true, false]);
  });
});
