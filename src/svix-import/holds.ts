import { type HookwrightError, hasCode } from "../domain/errors.js";
import type { Draft } from "../endpoints/draft.js";
import { checkHeaders } from "../endpoints/headers.js";
import { shownSecret } from "../endpoints/secrets.js";
import { digestOf } from "./merge.js";
import type { Remark } from "./report.js";
import type { SvixEndpoint } from "./svix-api.js";
import type { Baseline, ImportTarget } from "./target.js";

/** A way in which our requests would differ from Svix's, so that the endpoint must wait for the operator. */
interface Hold extends Omit<Remark, "level"> {
  /** The same in every run, for as long as the cause is. */
  key: string;
}

export const DELETED_AT_SVIX: Hold = {
  key: "deleted",
  code: "deleted_at_svix",
  problem: "It has been deleted at Svix.",
  remedy: "Delete it here too.",
};

export const isPublicKey = (key: string): boolean => key.startsWith("whpk_");

/** Why we would not send this header, if we would not. */
export function refuseHeader(name: string, value = ""): string | undefined {
  try {
    checkHeaders({ [name]: value }, []);
    return undefined;
  } catch (error) {
    return (error as HookwrightError).issues[0]?.msg;
  }
}

function headerHolds({ headers, sensitive }: SvixEndpoint, draft: Draft): Hold[] {
  const present = new Set(Object.keys(draft.credentials.headers).map((name) => name.toLowerCase()));
  return [...Object.keys(headers), ...sensitive].sort().flatMap((name): Hold[] => {
    if (present.has(name.toLowerCase())) return [];
    const [key, quoted] = [`header ${name.toLowerCase()}`, JSON.stringify(name)];
    const refusal = refuseHeader(name, headers[name]);
    if (refusal) {
      const problem = `The header ${quoted} is left out: it ${refusal}.`;
      return [{ key, code: "refused_header", problem, remedy: "Make sure that the receiver can do without it." }];
    }
    if (!sensitive.includes(name)) return [];
    const problem = `Svix does not give back the value of the header ${quoted}.`;
    return [{ key, code: "sensitive_header", problem, remedy: "Set it with a PATCH of the endpoint's /headers." }];
  });
}

/** What `draft` still lacks. */
export function holdsOf(endpoint: SvixEndpoint, draft: Draft): Hold[] {
  const holds = headerHolds(endpoint, draft);
  if (isPublicKey(endpoint.key) && shownSecret(draft.credentials.secret) !== endpoint.key) {
    holds.push({
      key: `key ${endpoint.key}`,
      code: "private_key",
      problem: "Svix does not give back its Ed25519 private key, so it has another key here.",
      remedy: "PATCH the endpoint's secret with the whsk_ key if you have it, or give the customer the new /secret.",
    });
  }
  return holds;
}

export async function scriptHolds({ scripts }: ImportTarget, { credentials }: Draft): Promise<Hold[]> {
  const { code, enabled } = credentials.transformation ?? {};
  try {
    if (code && enabled) await scripts.check(code, "handler");
    return [];
  } catch (error) {
    if (!hasCode(error, "invalid_input")) throw error;
    const problem = `Its transformation cannot run here: ${error.issues[0]?.msg}`;
    return [
      {
        key: `transformation ${digestOf(code)}`,
        code: "transformation",
        problem,
        remedy: "Mend it, or switch it off.",
      },
    ];
  }
}

/** A hold pauses only when it is first seen, so that the operator's unpausing stands. */
export function applyHolds(
  holds: readonly Hold[],
  wasPaused: boolean,
  baseline: Baseline,
): { paused: boolean; remembered: Pick<Baseline, "holds" | "held">; remarks: Remark[] } {
  const anyNew = holds.some(({ key }) => !baseline.holds?.includes(key));
  const held = anyNew || (wasPaused && !!baseline.held);
  const remarks = holds.map(
    ({ code, problem, remedy }): Remark =>
      held
        ? {
            level: "action",
            code,
            problem: `Paused. ${problem}`,
            remedy: `${remedy}${code === "deleted_at_svix" ? "" : " Then unpause it."}`,
          }
        : { level: "note", code, problem: `You have unpaused it. ${problem}`, remedy },
  );
  if (held && holds.length === 0) {
    const problem = "An earlier import paused it, and it now has all that it needs.";
    remarks.push({ level: "action", code: "still_paused", problem, remedy: 'PATCH it with {"paused": false}.' });
  }
  // Those that have been met stay too: the operator may later rotate a key that they supplied, or remove a header.
  const seen = new Set([...(baseline.holds ?? []), ...holds.map(({ key }) => key)]);
  return { paused: wasPaused || anyNew, remembered: { holds: [...seen], held }, remarks };
}
