import { ifFound, invalid } from "../../domain/errors.js";
import { RawJson } from "../../domain/json/json-text.js";
import { type Fields, isFields } from "../../domain/json/schema-parts.js";
import { fitsAnotherRelease } from "../../domain/routing/declarations.js";
import { indexOfVersion } from "../../domain/routing/versions.js";
import type { Context } from "../../engine/context.js";
import { CHECKED } from "../event.js";
import { eachOfBatch, withinBatch } from "../publisher.js";
import { andThen, type Eventually, faultsOfJson, isPending, readJson, refusal } from "./parsing.js";
import type { OwnType } from "./reading.js";

const BODY_FIELDS = ["data", "payload", "rawPayload"];
const MAX_NAME = 256;

/** Holds events to their declared schemas, and gives them as they are to be published. */
export interface EventCheck {
  one<Result>(event: unknown, publish: (checked: unknown) => Promise<Result>): Promise<Result>;
  batch<Result>(events: readonly unknown[], publish: (checked: readonly unknown[]) => Promise<Result>): Promise<Result>;
  sync(event: unknown): unknown;
}

export const NO_CHECK: EventCheck = {
  one: (event, publish) => publish(event),
  batch: (events, publish) => publish(events),
  sync: (event) => event,
};

/** Who publishes: the program that declares the types, or a caller of its REST API, which may be of another release. */
export type Origin = "program" | "rest";

function versionIndex({ declaration: { versions } }: OwnType, { apiVersion = null }: Fields): number {
  if (apiVersion === null) return 0;
  return typeof apiVersion === "string" ? indexOfVersion(versions, apiVersion) : -1;
}

function notDeclared(name: string, own: OwnType | undefined): Error {
  if (!own)
    return invalid(["type"], `${JSON.stringify(name.slice(0, MAX_NAME))} is not declared in events`, "unknown_type");
  const names = own.declaration.versions.map(({ version }) => version).join(", ");
  const fault = names
    ? `is not a version of ${name}. Use ${names}`
    : `cannot be given, because ${name} declares no versions`;
  return invalid(["apiVersion"], fault, "unknown_version");
}

/**
 * A declared schema is applied only here, in the process that declares it. The commit and the outbox relay leave such
 * events alone, since they may run in a release whose schema is different.
 */
export function createEventCheck(context: Context, types: readonly OwnType[], origin: Origin): EventCheck {
  const { store, clock, diagnostics } = context;
  const byName = new Map(types.map((own) => [own.name, own]));

  async function isAnotherReleases(own: OwnType, index: number, data: unknown): Promise<boolean> {
    const stored = await ifFound(store.eventTypes.get(own.name));
    return fitsAnotherRelease(stored?.declarations ?? [], own.declaration, index, data, clock.now());
  }

  // The result is wrapped, so that an event is never mistaken for a promise.
  function check(event: unknown): Eventually<{ event: unknown }> {
    // An event that is malformed passes, because publishing refuses it with a better reason.
    if (!isFields(event) || typeof event.type !== "string") return { event };
    const own = byName.get(event.type);
    const index = own ? versionIndex(own, event) : -1;
    const schema = own?.schemas[index];
    if (!own || !schema) {
      if (origin === "rest") return { event };
      throw notDeclared(event.type, own);
    }
    const [field, other] = BODY_FIELDS.filter((name) => (event[name] ?? null) !== null);
    if (field === undefined || other !== undefined) return { event };
    const version = own.declaration.versions[index]?.version;
    const subject = version ? `version ${version} of ${own.name}` : own.name;
    // The event is copied, so that what is published is what was checked, however long the check takes.
    const [copy, body] = [{ ...event, [CHECKED]: true }, event[field]];
    const text = body instanceof RawJson ? body.text : field === "rawPayload" ? body : undefined;

    if (text === undefined) {
      return andThen(schema["~standard"].validate(body), (result) => {
        if (result.issues) throw refusal([field], result.issues, subject);
        return { event: { ...copy, [field]: result.value } };
      });
    }
    if (typeof text !== "string") return { event };
    const read = (): unknown => readJson(field, text, subject);
    return andThen(faultsOfJson(schema, read), (issues) =>
      andThen(issues === null || (origin === "rest" && isAnotherReleases(own, index, read())), (passes) => {
        if (!passes) throw refusal([field], issues ?? [], subject);
        return { event: copy };
      }),
    );
  }

  function checkAll(events: readonly unknown[]): Eventually<unknown[]> {
    let next = 0;
    const results = eachOfBatch(events, (event) => {
      const [index, result] = [next++, check(event)];
      if (!isPending(result)) return result;
      const named = result.catch((error: unknown) => Promise.reject(withinBatch(index, error)));
      // A later event may be refused at once, and nothing would then wait for this one.
      named.catch(() => {});
      return named;
    });
    const all = results.some(isPending) ? Promise.all(results) : (results as { event: unknown }[]);
    return andThen(all, (checked) => checked.map(({ event }) => event));
  }

  async function before<Checked, Result>(
    run: () => Eventually<Checked>,
    publish: (checked: Checked) => Promise<Result>,
  ): Promise<Result> {
    let checked: Checked;
    try {
      const result = run();
      checked = isPending(result) ? await result : result;
    } catch (error) {
      diagnostics.announceError("app", error);
      throw error;
    }
    return publish(checked);
  }

  return {
    one: (event, publish) =>
      before(
        () => check(event),
        (checked) => publish(checked.event),
      ),
    batch: (events, publish) => before(() => checkAll(events), publish),
    sync(event) {
      const result = check(event);
      if (!isPending(result)) return result.event;
      result.catch(() => {});
      const advice = "which publishSync cannot wait for. Do its asynchronous checks before the transaction";
      throw invalid(["type"], `has an asynchronous schema, ${advice}`, "async_schema");
    },
  };
}
