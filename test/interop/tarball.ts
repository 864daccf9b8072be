import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { inject, vi } from "vitest";
import { ROOT } from "../support/cli.js";

const run = (cwd: string, command: string, ...args: string[]) => promisify(execFile)(command, args, { cwd });

/** Packs a copy of the build, because packing the checkout would build dist/ again under the tests that are using it. */
async function pack(copy: string, tarball: string) {
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
  writeFileSync(join(copy, "package.json"), JSON.stringify(manifest, null, 2));
  for (const path of ["dist", "LICENSE", "README.md"]) cpSync(ROOT + path, join(copy, path), { recursive: true });
  await run(copy, process.execPath, `${ROOT}scripts/trim-package.js`);
  renameSync(join(copy, (await run(copy, "npm", "pack", "--silent")).stdout.trim()), tarball);
}

/** The first test file to ask packs the tarball, and the others wait for it. */
async function packedOnce() {
  const [copy, tarball] = ["package", "hookwright.tgz"].map((name) => join(inject("runFolder"), name));
  if (mkdirSync(copy, { recursive: true })) await pack(copy, tarball);
  await vi.waitUntil(() => existsSync(tarball), { timeout: 180_000 });
  return tarball;
}

/** Installs the packed package into a project, with what the project's own package.json and lock file ask for. */
export async function installTarball(project: string) {
  await run(project, "npm", "install", "--ignore-scripts", "--prefer-offline", "--no-audit", await packedOnce());
  // The driver takes minutes to compile, so the project gets the checkout's.
  const [from, to] = [ROOT, project].map((folder) => join(folder, "node_modules/better-sqlite3"));
  rmSync(to, { recursive: true });
  for (const path of ["package.json", "lib", "build/Release/better_sqlite3.node"])
    cpSync(join(from, path), join(to, path), { recursive: true });
}
