import { basename } from "node:path";
import { expect, test } from "vitest";
import { faultsOf, filesIn, read } from "../docs/pages.js";
import { ROOT } from "../support/cli.js";
import { BUNDLES, DECLARED, ENTRIES, exportsOf } from "./declarations.js";

const manual = filesIn("docs", ".md").map(read).join("\n");
const code = manual.match(/```[\s\S]*?```|`[^`\n]+`/g)!.join("\n");
const isShown = (name: string) => new RegExp(`\\b${name}\\b`).test(code);

const INTERNAL = /^(Store|Scheduler|Context|Acceptor|Settings|Vault|Principal|Tables|Db|Row|\w+Record)(\$\d+)?$/;

test.each(ENTRIES)("all that $name exports has a doc comment, and each value is in the manual", ({ types }) => {
  const exported = exportsOf(types);
  expect(exported).not.toEqual([]);
  const documented = DECLARED.filter(({ parent, hasDoc }) => !parent && hasDoc).map(({ text }) => text);
  expect(exported.filter(({ name }) => !documented.includes(name))).toEqual([]);
  expect(exported.filter(({ name, isType }) => !isType && !isShown(name))).toEqual([]);
});

test.each(ENTRIES)(
  "$name declares the names that its source exports, and as values only those that exist",
  async (entry) => {
    const exported = exportsOf(entry.types);
    const names = (list: typeof exported) => list.map(({ name }) => name).sort();
    expect(names(exported)).toEqual(names(exportsOf(entry.code.replace(/^dist(.*)js$/, "src$1ts"))));
    expect(names(exported.filter(({ isType }) => !isType))).toEqual(
      Object.keys(await import(ROOT + entry.code)).sort(),
    );
  },
);

test("each declared member of Hookwright has a doc comment, and is in the manual", () => {
  const members = DECLARED.filter(({ parent }) => parent === "Hookwright" || parent === "Calls");
  expect(members.map(({ text }) => text)).toContain("publish");
  expect(members.filter(({ text, hasDoc }) => !hasDoc || !isShown(text))).toEqual([]);
});

test("every public call has a doc comment", () => {
  const calls = DECLARED.filter(({ isCall }) => isCall);
  expect(faultsOf(calls, ({ parent, text, hasDoc }) => !hasDoc && `${parent ?? ""}.${text}`)).toEqual([]);
});

test("the published declarations import only each other, Node and TypeBox", () => {
  const allowed = ["typebox", ...BUNDLES.map((page) => `./${basename(page, ".d.ts")}.js`)];
  const imported = BUNDLES.flatMap((page) => [
    ...read(page)
      .replace(/\/\*\*.*?\*\//gs, "")
      .matchAll(/(?<![\w."])(?:from |import ?\(?)"(.*?)"/g),
  ]).map(([, name]) => name);
  expect(imported).toContain("node:http");
  expect(imported.filter((name) => !name.startsWith("node:") && !allowed.includes(name))).toEqual([]);
});

test("the published declarations hold no internal type, member or parameter", () => {
  const types = DECLARED.filter(({ parent }) => !parent);
  expect(faultsOf(types, ({ text }) => INTERNAL.test(text) && text)).toEqual([]);
  expect(BUNDLES.filter((page) => read(page).includes("@internal"))).toEqual([]);
});
