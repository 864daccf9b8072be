import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { ROOT } from "../support/cli.js";

test("the manual's tables of providers, and the dashboard's data, are what the descriptors give", () => {
  const args = [`${ROOT}scripts/generate-providers.js`, "--check"];
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect(status, stderr).toBe(0);
});
