import { readdirSync, readFileSync } from "node:fs";
import { Svix } from "svix";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/cli.js";
import { startApi, TOKEN } from "../support/http.js";
import { ON_SQLITE, share } from "../support/shared.js";
import { type SdkCall, sdkCalls } from "../support/svix-methods.js";

/** Reads the manual's table. It maps an SDK's version and method, such as `1 message.get`, to its column. */
function documented(): Record<string, string> {
  const section = readFileSync(`${ROOT}docs/sending/svix.md`, "utf8").split("\n## SDK methods")[1].split("\n## ")[0];
  const sides: Record<string, string> = {};
  for (const [, group, ...cells] of section.matchAll(/^\| `([\w.]+)` \|(.*)\|(.*)\|$/gm)) {
    for (const [column, side] of ["works", "not supported"].entries()) {
      for (const [, name, mark] of cells[column].matchAll(/`([\w.]+)`([¹²]?)/g)) {
        for (const version of mark ? [" ¹²".indexOf(mark)] : [1, 2]) {
          const key = `${version} ${group}.${name}`;
          sides[key] = key in sides ? "listed twice" : side;
        }
      }
    }
  }
  return sides;
}

describe.runIf(ON_SQLITE)("the Svix SDKs", () => {
  const server = share(async (atEnd) => {
    const api = await startApi({}, atEnd);
    return { ...api, paths: (await api.call("GET", "/openapi.json")).json.paths as Record<string, any> };
  });

  async function verdict({ method, path, query, readsReply }: Omit<SdkCall, "name" | "version">): Promise<string> {
    // Every argument is "x", so a fixed segment can never pass for a parameter.
    const route = Object.keys(server.paths).find(
      (route) => route.replace(/\{\w+\}/g, "x") === path && server.paths[route][method.toLowerCase()],
    );
    if (route) {
      const { parameters = [], responses } = server.paths[route][method.toLowerCase()];
      if (readsReply && !(responses[200] ?? responses[201] ?? responses[202])) return "gets no reply to read";
      const unknown = query.filter((name) => !parameters.some((one: any) => one.in === "query" && one.name === name));
      return unknown.length > 0 ? `does not know ${unknown}` : "works";
    }
    const url = `${server.url}${path}?${query.map((name) => `${name}=x`).join("&")}`;
    const response = await fetch(url, { method, headers: { authorization: `Bearer ${TOKEN}` } });
    const { code } = (await response.json()) as any;
    return response.status === 400 && code === "not_supported" ? "not supported" : `no route ${method} ${path}`;
  }

  test("every method works or is not supported, as the table in docs/sending/svix.md says", async () => {
    const [table, actual] = [documented(), {} as Record<string, string>];
    const calls = await sdkCalls();
    expect(calls.find(({ name }) => name === "message.list")?.query).toContain("event_types");
    for (const call of calls) actual[`${call.version} ${call.name}`] = await verdict(call);
    expect(Object.keys(actual).length).toBeGreaterThan(250);
    const wrong = Object.keys({ ...table, ...actual }).filter((name) => table[name] !== actual[name]);
    expect(wrong.map((name) => `${name}: ${actual[name] ?? "no such method"}; the table: ${table[name]}`)).toEqual([]);
  });

  test("what AutoConfig and AutoConfigConsumer ask for is not supported", async () => {
    // These classes make their own client, which cannot be stubbed, so their routes are read from the SDK's source.
    const sources = ["svix", "svix-v2"].flatMap((sdk) => {
      const folder = `${ROOT}node_modules/${sdk}/src/api_internal/`;
      const files = readdirSync(folder).filter((file) => /autoconfig|poller/i.test(file));
      return files.map((file) => readFileSync(folder + file, "utf8"));
    });
    const verdicts = new Set();
    for (const [, method, path] of sources.join().matchAll(/HttpMethod\.(\w+),\s*"([^"]+)"/g))
      verdicts.add(await verdict({ method, path: path.replace(/\{\w+\}/g, "x"), query: [] }));
    expect([...verdicts]).toEqual(["not supported"]);
  });

  test("a refusal names the feature, is not retried, and needs a token", async () => {
    let requests = 0;
    const counting: typeof fetch = (...args) => {
      requests++;
      return fetch(...args);
    };
    const create = (token: string) =>
      new Svix(token, { serverUrl: server.url, fetch: counting }).integration.create("acme", { name: "Zapier" });
    await expect(create(TOKEN)).rejects.toMatchObject({
      code: 400,
      body: { code: "not_supported", detail: expect.stringContaining("integrations") },
    });
    expect(requests).toBe(1);
    await expect(create("wrong")).rejects.toMatchObject({ code: 401 });
  });
});
