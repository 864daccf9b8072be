import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { sampleRequest } from "../../src/testing/index.js";
import { launch, ROOT } from "../support/cli.js";
import { type AtEnd, tempFolder } from "../support/folder.js";
import { caller } from "../support/http.js";
import { freePort } from "../support/postgres-server.js";
import { startReceiver } from "../support/receiver.js";
import { installTarball } from "./tarball.js";

// Vitest's own NODE_ENV would change what a framework builds.
const ENV = { NODE_ENV: undefined, NEXT_TELEMETRY_DISABLED: "1", NO_COLOR: "1" };

/** Installs a project of this folder outside the checkout, where it cannot find the checkout's packages. */
export async function installProject(name: string, atEnd: AtEnd) {
  const folder = tempFolder(atEnd);
  cpSync(`${ROOT}test/interop/${name}`, folder, { recursive: true });
  await installTarball(folder);
  return {
    folder,
    /** Runs one of the project's tools to its end. */
    async run(tool: string, ...args: string[]) {
      const { exited } = launch(join(folder, "node_modules/.bin", tool), args, { cwd: folder, env: ENV, atEnd });
      const { code, stdout, stderr } = await exited;
      return { code, output: stdout + stderr };
    },
    /** Starts the project's server, and waits until it answers. */
    async serve(...args: string[]) {
      const port = await freePort();
      const env = { ...ENV, PORT: String(port), DATABASE_URL: join(folder, "hooks.db") };
      const { output, exited } = launch(process.execPath, args, { cwd: folder, env, atEnd });
      const origin = `http://127.0.0.1:${port}`;
      await Promise.race([
        vi.waitFor(() => fetch(origin), { timeout: 120_000, interval: 100 }),
        exited.then(() => Promise.reject(new Error(`The server exited: ${output.stderr}`))),
      ]);
      return { origin };
    },
  };
}

/** The tests of a project that mounts the portal and ingest at `/webhooks`, and has routes of its own at `/shop`. */
export function testMount(server: { origin: string }) {
  const at = (url: string) => new URL(url, server.origin);
  const facts = async (): Promise<any> => (await fetch(at("/shop"))).json();

  test("the portal's page has its own security policy, and its assets load", async () => {
    const page = await fetch(at((await facts()).portalUrl));
    expect(page.status).toBe(200);
    expect(page.headers.get("strict-transport-security")).toMatch(/^max-age/);
    expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors \*$/);

    const html = await page.text();
    const base = new URL(/<base href="(.*?)"/.exec(html)![1], page.url);
    const assets = [...html.matchAll(/(?:src|href)="([^"]*\.(js|css))"/g)];
    expect(new Set(assets.map(([, , kind]) => kind))).toEqual(new Set(["js", "css"]));
    for (const [, path, kind] of assets) {
      const { pathname } = new URL(path, base);
      const asset = await fetch(at(pathname));
      expect(asset.headers.get("content-type"), path).toContain(kind === "js" ? "javascript" : "css");
      expect(await asset.text()).toBe(readFileSync(ROOT + pathname.replace("/webhooks", "dist/web"), "utf8"));
    }
  });

  test("a customer adds an endpoint through the portal's calls, and it is sent the application's event", async () => {
    const token = new URLSearchParams(at((await facts()).portalUrl).hash.slice(1)).get("token")!;
    const receiver = await startReceiver();
    const added = await caller(`${server.origin}/webhooks`, token)("POST", "/app/acme/endpoint", { url: receiver.url });
    expect(added.status, added.text).toBe(201);

    await fetch(at("/shop"), { method: "POST", headers: { "content-type": "application/json" }, body: '{"n":1}' });
    const [{ text }] = await receiver.received(1);
    expect(JSON.parse(text)).toMatchObject({ type: "invoice.paid", data: { n: 1 } });
  });

  test("an admin token is refused", async () => {
    const { adminToken } = await facts();
    expect(adminToken).toEqual(expect.any(String));
    const call = caller(`${server.origin}/webhooks`, adminToken);
    expect((await call("GET", "/app/acme/endpoint")).status).toBe(401);
    expect(
      (await fetch(at("/webhooks/api/v1/app"), { headers: { authorization: `Bearer ${adminToken}` } })).status,
    ).toBe(404);
  });

  test("a signed request reaches the handler, and an altered one is refused", async () => {
    const url = at((await facts()).ingestUrl);
    const sample = await sampleRequest({ type: "stripe", payload: '{ "id": "evt_1",  "type": "invoice.paid" }' });
    expect((await fetch(url, { ...sample, body: `${sample.body} ` })).status).toBe(401);
    expect((await fetch(url, sample)).status).toBe(200);
    await expect.poll(async () => (await facts()).handled).toEqual(["invoice.paid"]);
  });
}
