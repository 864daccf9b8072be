import { expect, test } from "vitest";
import { runCli, serve } from "../support/cli.js";
import { tempDatabase } from "../support/database.js";
import { caller } from "../support/http.js";
import { startProvider, visitor } from "../support/oidc.js";

test("one node faces the public and another the office, and neither takes the other's tokens", async () => {
  const [database, provider] = [await tempDatabase(), await startProvider()];
  const outside = await serve(database, ["--expose", "portal,ingest"]);
  const inOffice = "http://localhost:1/office";
  const office = await serve(
    database,
    ["--expose", "api", "--expose", "dashboard", "--public-url", outside.url, "--dashboard-url", inOffice],
    provider.env(),
  );
  await office.call("POST", "/app", { uid: "acme", name: "Acme" });
  const { url, token } = (await office.call("POST", "/auth/app-portal-access/acme", {})).json;
  expect([url, (await fetch(url)).status]).toEqual([`${outside.url}/portal#token=${token}`, 200]);

  const statusesAt = async (node: typeof office) => [
    (await node.call("GET", "/whoami")).status,
    (await caller(node.url, token)("GET", "/whoami")).status,
    (await node.call("GET", "/app")).status,
    (await node.call("GET", "/health")).status,
    (await fetch(node.url)).status,
  ];
  expect(await statusesAt(outside)).toEqual([401, 200, 404, 200, 404]);
  expect(await statusesAt(office)).toEqual([200, 401, 200, 200, 200]);

  const { page } = await visitor((asked) => asked.replace(inOffice, office.url)).signIn(office.url, "agent");
  expect(page).toBe(`${inOffice}/`);
});

test.each([
  ["portal,admin", /--expose: "admin" is not one of portal, ingest, api, dashboard, metrics/],
  ["dashboard", /--expose: has a dashboard that nobody could sign in to/],
])("--expose %s is refused by name", async (parts, message) => {
  const { code, stderr } = await runCli([
    "serve",
    "--database",
    await tempDatabase(),
    "--port",
    "0",
    "--expose",
    parts,
  ]);
  expect([code === 0, stderr]).toEqual([false, expect.stringMatching(message)]);
});
