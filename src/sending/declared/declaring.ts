import { attributionFor } from "../../domain/audit.js";
import { invalid } from "../../domain/errors.js";
import type { DeclaredVersion } from "../../domain/routing/declarations.js";
import type { Context } from "../../engine/context.js";
import type { Scripts } from "../../scripts/scripts.js";
import { examplesIn, sampleOf } from "../contracts/sample.js";
import { DEFAULTS } from "../event-types.js";
import type { OwnType } from "./reading.js";

const MAX_TRIALS = 10;

/**
 * Runs a downgrade in the sandbox, so that one which reaches outside itself stops the program from opening, and not an
 * event from being delivered. Made-up data may break rules that the function relies on, so only a missing name counts.
 */
async function tryDowngrade(scripts: Scripts, { schema, downgrade }: DeclaredVersion, at: string[]): Promise<void> {
  if (downgrade === null) return;
  await scripts.check(downgrade, "downgrade", at);
  const examples = examplesIn(schema).slice(0, MAX_TRIALS);
  for (const example of examples.length > 0 ? examples : [sampleOf(schema) ?? {}]) {
    const job = { kind: "downgrade", codes: [downgrade], data: JSON.stringify(example) } as const;
    const result = await scripts.run({ owner: 0, lane: 0 }, job);
    if (result.ok) continue;
    const fault = result.error.replace(/^Downgrade 1 of 1 failed\. /, "");
    if (fault.includes("ReferenceError"))
      throw invalid(at, `runs in a sandbox, and can use nothing from outside itself. ${fault}`, "script_error");
    if (examples.length > 0) throw invalid(at, `fails on an example. ${fault}`, "script_error");
  }
}

/** Brings the catalogue up to date with the declared types. If it already is, that takes one read and no write. */
export async function declareTypes(context: Context, scripts: Scripts, own: readonly OwnType[]): Promise<void> {
  if (own.length === 0) return;
  const all = own.map(({ name, declaration }) => ({ name, declaration }));
  const changed = new Set(await context.store.declarations.changed(all));
  const types = all.filter(({ name }) => changed.has(name));
  if (types.length === 0) return;
  for (const { name, declaration } of types)
    for (const [index, version] of declaration.versions.entries())
      await tryDowngrade(scripts, version, ["events", name, "versions", String(index), "downgrade"]);
  await context.store.declarations.save({ types, defaults: DEFAULTS, by: attributionFor(context) });
}
