import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/cli.js";
import { share } from "../support/shared.js";
import { installProject, testMount } from "./host-project.js";

/** The project's specs use these clients, and expect that of S3 to be missing. */
const CLIENTS = ["@aws-sdk/client-sqs", "@nats-io/jetstream", "@nats-io/transport-node", "amqplib", "kafkajs"];

const project = share((atEnd) => installProject("nestjs", atEnd));

test("the project's Jest suite passes, with the settings that Nest gives it", async () => {
  for (const path of CLIENTS.map((name) => `node_modules/${name}`)) {
    mkdirSync(dirname(join(project.folder, path)), { recursive: true });
    symlinkSync(ROOT + path, join(project.folder, path));
  }
  const { code, output } = await project.run("jest");
  expect(code, output).toBe(0);
  expect(output).toContain("Test Suites: 2 passed");
});

test.each([
  ["node10", "commonjs"],
  ["node16", "node16"],
  ["bundler", "esnext"],
])("the types resolve under %s", async (resolution, module) => {
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--target", "es2022", "--types", "node", "--module", module];
  expect(await project.run("tsc", ...flags, "--moduleResolution", resolution, "test/types.ts")).toEqual({
    code: 0,
    output: "",
  });
});

describe("built, and behind Helmet", () => {
  testMount(
    share(async () => {
      const { code, output } = await project.run("nest", "build");
      expect(code, output).toBe(0);
      return project.serve("dist/main");
    }),
  );
});
