// Bundles the two programs that nobody imports, the CLI and SQLite's thread, after tsc has run. Unbundled, they spend two
// thirds of their start-up on finding and linking a thousand small modules. The library stays as tsc wrote it.
import { readFileSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";

/**
 * The packages that are copied into the bundles, each with its licence file. They account for most of the modules, but a
 * new version of either reaches the bundles only through a new build. Every other package is loaded from node_modules.
 */
const INLINED = { kysely: "LICENSE", typebox: "license" };

const isInlined = (id) => /^[.#]/.test(id) || isAbsolute(id) || Object.hasOwn(INLINED, id.split("/")[0]);

const licences = {
  name: "licences",
  generateBundle() {
    const texts = Object.entries(INLINED).map(
      ([name, file]) => `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`,
    );
    this.emitFile({ type: "asset", fileName: "THIRD-PARTY-LICENSES", source: texts.join("\n\n") });
  },
};

/** Gives each module the `import.meta.url` that it had before it was bundled into `folder`, since some find files by it. */
const ownUrls = (folder) => ({
  name: "own-urls",
  transform(code, id) {
    if (/import\.meta\.(?!url\b)/.test(code)) this.error(`${id} may use only the url of import.meta.`);
    const path = JSON.stringify(`./${relative(folder, id).replaceAll(sep, "/")}`);
    return code.replaceAll("import.meta.url", `new URL(${path}, import.meta.url).href`);
  },
});

const inPlace = (input) => ({
  input,
  platform: "node",
  external: (id) => !isInlined(id),
  plugins: [ownUrls(resolve(dirname(input))), licences],
  output: { dir: dirname(input), chunkFileNames: "[name].chunk.js", keepNames: true, comments: { jsdoc: false } },
});

export default ["dist/cli/main.js", "dist/store/sqlite/thread.js"].map(inPlace);
