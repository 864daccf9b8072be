// The Docker build runs this before it prunes the dev dependencies. It rewrites package.json so that the brokers' clients
// are ordinary dependencies and stay, because nobody can install a missing one into a running image.
import { readFileSync, writeFileSync } from "node:fs";

const { peerDependencies, peerDependenciesMeta: _, ...manifest } = JSON.parse(readFileSync("package.json", "utf8"));
for (const name of Object.keys(peerDependencies)) {
  manifest.dependencies[name] = manifest.devDependencies[name];
  delete manifest.devDependencies[name];
}
writeFileSync("package.json", `${JSON.stringify(manifest, null, 2)}\n`);
