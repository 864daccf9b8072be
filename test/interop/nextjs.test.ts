import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { share } from "../support/shared.js";
import { installProject, testMount } from "./host-project.js";

const project = share((atEnd) => installProject("nextjs", atEnd));

test.each(["turbopack", "webpack"])(
  "without serverExternalPackages, a build with %s fails and names it",
  async (bundler) => {
    const file = join(project.folder, "next.config.mjs");
    const config = readFileSync(file, "utf8");
    onTestFinished(() => writeFileSync(file, config));
    writeFileSync(file, config.replace(/serverExternalPackages.*/, ""));
    const { code, output } = await project.run("next", "build", `--${bundler}`);
    expect(output).toContain('add serverExternalPackages: ["hookwright"] to next.config');
    expect(code).toBe(1);
  },
);

describe("built, and behind the security headers of its configuration", () => {
  testMount(
    share(async () => {
      const { code, output } = await project.run("next", "build");
      expect(code, output).toBe(0);
      return project.serve("node_modules/next/dist/bin/next", "start", "--hostname", "127.0.0.1");
    }),
  );
});
