import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { verify } from "../../src/signatures/index.js";
import { launch, ROOT } from "../support/cli.js";
import { tempFolder } from "../support/folder.js";
import { startApi, TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { command } from "../support/terminal.js";
import { docExamples } from "../types/declarations.js";
import { blocksOf, placeOf, shellLines } from "./pages.js";

/** Makes a reader's project, in which the built package and our other dependencies are installed. */
function newProject() {
  const outer = tempFolder();
  const folder = join(outer, "project");
  symlinkSync(`${ROOT}node_modules`, join(outer, "node_modules"));
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(ROOT, join(folder, "node_modules/hookwright"));
  writeFileSync(join(folder, "package.json"), '{"type": "module"}');
  return folder;
}

/** Runs the one example that has all the texts to replace, so none can run with an outside address left in it. */
function run(page: string, replacements: Record<string, string>, env?: Record<string, string>) {
  const found = blocksOf(["js"], [page]).filter(({ text }) => Object.keys(replacements).every((a) => text.includes(a)));
  expect(found).toHaveLength(1);
  return runCode(
    Object.entries(replacements).reduce((code, [from, to]) => code.replaceAll(from, to), found[0].text),
    env,
  );
}

function runCode(code: string, env?: Record<string, string>) {
  const cwd = newProject();
  writeFileSync(join(cwd, "example.js"), code);
  return launch(process.execPath, ["example.js"], { cwd, env });
}

test("every example of the manual and the doc comments type-checks against the built package, and a wrong option would not", async () => {
  const cwd = newProject();
  const wrong = { page: "wrong.md", line: 7, language: "js", text: 'hooks.close({ graze: "1s" });' };
  const inDocComments = docExamples();
  expect(inDocComments).not.toEqual([]);
  const blocks = [...blocksOf(["ts", "typescript", "js", "javascript"]), ...inDocComments, wrong];
  for (const [index, { line, language, text }] of blocks.entries())
    writeFileSync(join(cwd, `${index}.${language[0]}s`), "\n".repeat(line - 1) + text);
  copyFileSync(`${ROOT}test/docs/reader.d.ts`, join(cwd, "reader.d.ts"));
  writeFileSync(join(cwd, "events.ts"), 'export interface Events { "invoice.paid": { amount: number } }');
  const compilerOptions = {
    ...{ noEmit: true, strict: true, checkJs: true, skipLibCheck: true },
    ...{ module: "nodenext", moduleDetection: "force", target: "es2023", lib: ["es2023"], types: ["node"] },
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));

  const { stdout } = await launch(`${ROOT}node_modules/.bin/tsc`, ["--pretty", "false"], { cwd }).exited;
  const errors = stdout.replace(/^(\d+)\.[jt]s\((\d+),\d+\)/gm, (_, index, line) => `${blocks[index].page}:${line}`);
  // A doc comment's example may be a part of a function's body, and so may return.
  const faults = errors.replace(/^dist\/.*: error TS1108: .*\n/gm, "");
  expect(faults.trim().split("\n")).toEqual([expect.stringMatching(/^wrong\.md:7: .*'graze'/)]);
});

describe("the README", () => {
  const ACME = "https://acme.example/webhooks";

  test("has no example but the three that are run here", () => {
    expect(blocksOf(["js", "ts"], ["README.md"])).toHaveLength(3);
  });

  test("sends a webhook that verifies with the secret it prints", async () => {
    const receiver = await startReceiver();
    const { output } = run("README.md", { [ACME]: receiver.url, "open({": 'open({ allowNetwork: ["127.0.0.1"],' });
    await expect.poll(() => output).toEqual({ stdout: expect.stringMatching(/ whsec_\S+\n$/), stderr: "" });
    const [{ body, headers, text }] = await receiver.received(1);
    await verify({ scheme: "standard", secret: /whsec_\S+/.exec(output.stdout)![0], body, headers });
    expect(JSON.parse(text)).toMatchObject({ type: "invoice.paid", data: { amount: 19_900 } });
  });

  test("handles the sample that its trigger command sends", async () => {
    const onFreePort = 'listen(0, "127.0.0.1", function () { console.log(this.address().port); })';
    const { output } = run("README.md", { "listen(3000)": onFreePort }, { STRIPE_WEBHOOK_SECRET: "whsec_test" });
    await expect.poll(() => output).toEqual({ stdout: expect.stringMatching(/^\d+\n$/), stderr: "" });
    const line = shellLines().find(({ page, text }) => page === "README.md" && text.includes("hookwright trigger"))!;
    const [, , name, url, ...flags] = line.text.split(" ");
    expect(url).toBe("http://127.0.0.1:3000");
    expect(await command([name, `http://127.0.0.1:${output.stdout.trim()}`, ...flags])).toMatchObject({ code: 0 });
    await expect.poll(() => output.stdout).toMatch(/^Handled invoice\.paid evt_\w+$/m);
  });

  test("publishes through the Svix SDK", async () => {
    const receiver = await startReceiver();
    const { url } = await startApi();
    const { exited } = run("README.md", { [ACME]: receiver.url, "http://127.0.0.1:8071": url }, { TOKEN });
    expect(await exited).toMatchObject({ code: 0, stderr: "" });
    expect(await receiver.received(1)).toMatchObject([{ text: '{"amount":19900}' }]);
  });
});

test("the tracing page's program prints three spans of one trace", async () => {
  const { url } = await startReceiver();
  const replacements = { "https://acme.example/webhooks": url, "open({": 'open({ allowNetwork: ["127.0.0.1"],' };
  const { stdout } = await run("docs/operating/tracing.md", replacements).exited;
  const all = (field: string) => [...stdout.matchAll(new RegExp(`^  ${field}: '(.*)'`, "gm"))].map(([, text]) => text);
  expect(all("name").sort()).toEqual(["checkout", "deliver invoice.paid", "publish invoice.paid"]);
  expect(new Set(all("traceId")).size).toBe(1);
});

test.each(blocksOf(["js"], ["docs/reference/testing.md"]).map((block) => [placeOf(block), block.text]))(
  "the test at %s passes, and ends by itself",
  async (_, code) => {
    expect(await runCode(code).exited).toEqual({ code: 0, stdout: "", stderr: "" });
  },
);
