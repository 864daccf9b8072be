// Makes three bundles after tsc has run: the CLI, SQLite's thread, and a CommonJS copy of the library. The library's ES
// modules stay as tsc wrote them.
import { readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, relative, resolve, sep } from "node:path";

const { exports } = JSON.parse(readFileSync("package.json", "utf8"));

/** The file that holds each copied package's licence. */
const LICENCES = {
  "@modelcontextprotocol": "server/LICENSE",
  "@opentelemetry": "core/LICENSE",
  jose: "LICENSE.md",
  kysely: "LICENSE",
  oauth4webapi: "LICENSE.md",
  "openid-client": "LICENSE.md",
  typebox: "license",
  zod: "LICENSE",
};

/**
 * Copies these packages into a bundle, with their licences, and leaves every other to be loaded from node_modules. A new
 * version of a copied package reaches the bundle only through a new build.
 */
const copying = (...names) => ({
  name: "copying",
  options: (options) => ({
    ...options,
    // OpenTelemetry's API is a dependency, and is never copied with the rest of its scope.
    external: (id) =>
      id === "@opentelemetry/api" || (!/^[.#]/.test(id) && !isAbsolute(id) && !names.includes(id.split("/")[0])),
  }),
  generateBundle() {
    const texts = names.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/${LICENCES[name]}`, "utf8")}`);
    this.emitFile({ type: "asset", fileName: "THIRD-PARTY-LICENSES", source: texts.join("\n\n") });
  },
});

/** Gives each module the `import.meta.url` that it had before it was bundled into `folder`, since some find files by it. */
const ownUrls = (folder) => ({
  name: "own-urls",
  transform(code, id) {
    if (/import\.meta\.(?!url\b)/.test(code)) this.error(`${id} may use only the url of import.meta.`);
    const path = JSON.stringify(`./${relative(folder, id).replaceAll(sep, "/")}`);
    return code.replaceAll("import.meta.url", `new URL(${path}, import.meta.url).href`);
  },
});

/**
 * Jest runs a module in a realm of its own, where the errors that Node itself makes, such as a refused connection, are
 * not instances of `Error`. This makes each such check accept an error of that class from any realm.
 */
const errorsOfAnyRealm = {
  name: "errors-of-any-realm",
  resolveId: { filter: { id: /^#any-realm$/ }, handler: () => "\0any-realm" },
  load: {
    filter: { id: /^\0any-realm$/ },
    handler: () => `
      import { types } from "node:util";
      export const anyRealm = (Class) => ({
        [Symbol.hasInstance]: (value) =>
          value instanceof Class || (types.isNativeError(value) && (Class === Error || value.name === Class.name)),
      });`,
  },
  transform: {
    filter: { id: { exclude: /^\0/ }, code: /instanceof \w*Error\b/ },
    handler: (code) =>
      `import { anyRealm } from "#any-realm";${code.replace(/instanceof ((?:Aggregate|Range|Syntax|Type)?Error)\b/g, "instanceof anyRealm($1)")}`,
  },
};

/** Unbundled, a program spends two thirds of its start-up on finding and linking small modules, most of them these two's. */
const program = (input, ...copied) => ({
  input,
  platform: "node",
  // A package's ES modules are preferred, because what is unused in those can be left out.
  resolve: { mainFields: ["module", "main"], conditionNames: ["module", "node", "default"] },
  plugins: [copying("kysely", "typebox", ...copied), ownUrls(resolve(dirname(input)))],
  output: { dir: dirname(input), chunkFileNames: "[name].chunk.js", keepNames: true, comments: { jsdoc: false } },
});

/**
 * Node's own `require` takes the ES modules, by the `module-sync` condition, so that a process has one copy of each class.
 * This bundle is for the loaders that cannot, such as Jest's. It holds the packages that have no CommonJS build, and no
 * `import()`.
 */
const commonjs = {
  input: Object.fromEntries(
    Object.values(exports).flatMap((entry) =>
      entry.require ? [[basename(entry.require.default, ".cjs"), entry.import.default]] : [],
    ),
  ),
  platform: "node",
  plugins: [copying("typebox", "openid-client", "oauth4webapi", "jose"), errorsOfAnyRealm],
  output: {
    dir: "dist/commonjs",
    format: "cjs",
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name].chunk.cjs",
    dynamicImportInCjs: false,
    strict: true,
    keepNames: true,
    comments: { jsdoc: false },
  },
};

// The CLI holds the parts that it uses of OpenTelemetry's SDK and of MCP's, which are far smaller than their packages.
export default [
  program("dist/cli/main.js", "@opentelemetry", "@modelcontextprotocol", "zod"),
  program("dist/store/sqlite/thread.js"),
  commonjs,
];
