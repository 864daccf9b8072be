// Writes dist/.npmignore, which keeps out of the package every module that no entry of package.json leads to, and every
// declaration but the bundled ones. Those files stay in dist/, where the benchmark and the web app's types use them.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, resolve, sep } from "node:path";
import { rolldown } from "rolldown";

const { bin, exports, imports } = JSON.parse(readFileSync("package.json", "utf8"));
const pathsIn = (value) => (typeof value === "string" ? [value] : Object.values(value).flatMap(pathsIn));
const input = pathsIn([bin, exports, imports]).filter((path) => path.endsWith(".js"));

const bundle = await rolldown({ input, external: (id) => !id.startsWith(".") && !isAbsolute(id) });
await bundle.generate();
const reached = new Set((await bundle.watchFiles).map((path) => resolve(path)));
await bundle.close();

const unreached = readdirSync("dist", { recursive: true })
  .filter((path) => path.endsWith(".js") && !path.startsWith(`web${sep}`) && !reached.has(resolve("dist", path)))
  .map((path) => `/${path.replaceAll(sep, "/")}`);
writeFileSync("dist/.npmignore", ["*.d.ts", "!/types/*.d.ts", ...unreached, ""].join("\n"));
