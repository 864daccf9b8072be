// Bundles the declarations that tsc has written, so that the published types hold only what an entry exports and what
// that refers to. Types that several entries share go into one chunk, so `Hookwright` is the same class in each entry.
import { readFileSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { parseSync } from "rolldown/utils";
// Versions after 0.23 need Node 22. This one asks for an older TypeScript, which it does not load when it is given
// declarations, so package.json overrides that request.
import { dts } from "rolldown-plugin-dts";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
/** Maps the name of each bundle, such as `index.d`, to the module that it describes. */
const entries = new Map(
  Object.values(exports).flatMap((entry) =>
    entry.require ? [[basename(entry.require.types, ".ts"), entry.import.default]] : [],
  ),
);

/** `stripInternal` removes internal members and declarations, but leaves internal parameters in place. */
const withoutInternalParameters = {
  name: "without-internal-parameters",
  transform: (code) => code.replace(/,?\s*\/\*\* @internal[^*]*\*\/\s*\w+\?: \w+/g, ""),
};

/**
 * Writes out `keyof typeof REGISTRY` as a union of names, where the registry is an object in the same file. A public list
 * of names can then be derived from a registry without publishing the internal types of its entries.
 */
const registryNames = {
  name: "registry-names",
  transform(code, id) {
    const constants = parseSync(id, code).program.body.flatMap((node) => (node.declaration ?? node).declarations ?? []);
    // A mapped type is left alone, since it also copies each member's modifiers.
    return code.replace(/(?<! in )keyof typeof (\w+)(?![\w.[])/g, (whole, name) => {
      const members = constants.find((constant) => constant.id.name === name)?.id.typeAnnotation?.typeAnnotation
        .members;
      const names = members?.map(({ key, computed }) => key && !computed && JSON.stringify(key.name ?? key.value));
      return names?.length && names.every(Boolean) ? `(${names.join(" | ")})` : whole;
    });
  },
};

/** The plugin prints some doc comments at the end of the member before theirs, where editors do not look for them. */
const commentsOnTheirOwnLines = {
  name: "comments-on-their-own-lines",
  renderChunk: (code) => code.replace(/^( *)(.*;) (\/\*\* .*\*\/)$/gm, "$1$2\n$1$3"),
};

/**
 * The plugin drops `type` from the exports of an entry that shares a chunk. A user could then import a schema or a class
 * as a value, and learn only at run time that it is not exported.
 */
const typeOnlyExports = {
  name: "type-only-exports",
  async renderChunk(code, { isEntry, name }) {
    if (!isEntry) return code;
    const values = await import(pathToFileURL(entries.get(name)));
    const marked = (item) => (item.startsWith("type ") || item.split(" ").at(-1) in values ? item : `type ${item}`);
    return code.replace(/^export \{ (.*) \};$/m, (_, list) => `export { ${list.split(", ").map(marked).join(", ")} };`);
  },
};

/**
 * Marks the bundles as CommonJS, which both kinds of module can import, and adds a file for `import` that passes each entry
 * on. With two sets of declarations, a class with private fields would be two types that do not match.
 */
const forBothFormats = {
  name: "for-both-formats",
  // TypeBox has only ES modules, whose types a CommonJS file must ask for in this way.
  renderChunk: (code) =>
    code.replace(
      /^import (.*) from "typebox";$/gm,
      'import type $1 from "typebox" with { "resolution-mode": "import" };',
    ),
  generateBundle() {
    const emit = (fileName, source) => this.emitFile({ type: "asset", fileName, source: `${source}\n` });
    emit("package.json", '{ "type": "commonjs" }');
    for (const name of entries.keys()) emit(`${name}.mts`, `export * from "./${basename(name, ".d")}.js";`);
  },
};

export default {
  input: Object.fromEntries([...entries].map(([name, module]) => [name, module.replace(/\.js$/, ".d.ts")])),
  external: (id) => !id.startsWith(".") && !isAbsolute(id),
  plugins: [
    withoutInternalParameters,
    registryNames,
    dts({ dtsInput: true, tsconfig: false }),
    commentsOnTheirOwnLines,
    typeOnlyExports,
    forBothFormats,
  ],
  experimental: { attachDebugInfo: "none" },
  output: { dir: "dist/types" },
};
