import { expect, test } from "vitest";
import { launch, ROOT } from "../support/cli.js";
import { BUNDLES } from "./declarations.js";

test("the built declarations accept the real libraries' pools, transactions and schemas", async () => {
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  const compiler = launch(`${ROOT}node_modules/.bin/tsc`, [...flags, "test/types/program.ts", "test/types/events.ts"], {
    cwd: ROOT,
  });
  expect(await compiler.exited).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("an instance with declared events is typed the same under exactOptionalPropertyTypes", async () => {
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  const args = [...flags, "--exactOptionalPropertyTypes", "test/types/events.ts"];
  const compiler = launch(`${ROOT}node_modules/.bin/tsc`, args, { cwd: ROOT });
  expect(await compiler.exited).toEqual({ code: 0, stdout: "", stderr: "" });
});

// With skipLibCheck, a name that the bundler had broken would silently become `any`.
test("the bundled declarations compile without skipLibCheck", async () => {
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
  const compiler = launch(`${ROOT}node_modules/.bin/tsc`, [...flags, ...BUNDLES], { cwd: ROOT });
  expect(await compiler.exited).toEqual({ code: 0, stdout: "", stderr: "" });
});
