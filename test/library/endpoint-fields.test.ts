import { expect, test } from "vitest";
import { sql } from "../support/database.js";
import { withEndpoint } from "../support/instance.js";

test("a reply shows only declared fields, and one that was never stored has its default", async () => {
  const { hooks, database, endpoint, publish, ended } = await withEndpoint({ endpoint: { headers: { "x-a": "b" } } });
  const { secret: _, ...shown } = endpoint;
  expect(Object.keys(shown)).not.toContain("headers");

  const settings = JSON.stringify({ catalogueStamp: 0, transformed: false, undeclared: "private" });
  await sql(database, "UPDATE hookwright.endpoints SET settings = ?", [settings]);
  expect(await hooks.endpoints.get("acme", "main")).toEqual(shown);
  // Signing reads the scheme from the stored record, so this needs the default there too.
  expect(await ended(await publish())).toMatchObject({ status: "delivered" });
});
