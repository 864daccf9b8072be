import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/**
 * Locates the package under test. Drivers come from its own folder, since two copies of SQLite in a process corrupt a
 * file.
 */
export function buildAt(folder) {
  return {
    cli: join(folder, "dist/cli/main.js"),
    library: () => import(pathToFileURL(join(folder, "dist/index.js")).href),
    require: createRequire(join(folder, "package.json")),
  };
}
