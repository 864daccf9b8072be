import { openCredentials } from "../domain/credentials.js";
import { formatSize } from "../domain/quantities.js";
import type { EndpointRecord, MessageContent } from "../domain/records.js";
import type { UnmetCondition } from "../domain/routing/filter.js";
import { Candidate, filterWaits, unmetCondition } from "../domain/routing/filtering.js";
import type { Vault } from "../domain/vault.js";
import type { Party } from "./fair-queue.js";
import type { Transformed } from "./jobs.js";
import { MAX_INPUT_BYTES, type Result, ScriptError } from "./jobs.js";
import type { Scripts } from "./scripts.js";
import { type Payload, type Script, scriptFor, storedPayload, transformJob } from "./transformation.js";

export type Ending =
  | { kind: "ended"; reason: "script_error"; error: string }
  | { kind: "ended"; reason: "script_cancelled" }
  | { kind: "ended"; reason: "filtered"; unmet: UnmetCondition };

/** What is to be sent, or why the delivery ends unsent. `apiVersion` is the version that the body is in. */
export type Shaped = ({ kind: "send"; apiVersion: string | null } & Payload) | Ending;

/**
 * Gives the version that the endpoint gets, and the `downgrade` functions that lead there, in the order to run them.
 */
export type DowngradesFor = (
  endpoint: EndpointRecord,
  message: Pick<MessageContent, "type" | "apiVersion" | "body">,
) => Promise<{ version: string | null; scripts: string[] }>;

/**
 * Whether the delivery was asked for by name, as a resend is, and so passes the filter. The function is called only if
 * the filter fails.
 */
export type Exempt = boolean | (() => Promise<boolean>);

/**
 * Makes what one endpoint gets from a stored message. Its calls reject with `store_unavailable`, `overloaded` or
 * `closed` when the same call may work later.
 */
export interface Shaper {
  /** Gives false if `shape` would give the message as it is stored. */
  applies(endpoint: EndpointRecord, message: Pick<MessageContent, "apiVersion" | "format">): boolean;
  /** Downgrades the message, applies a filter that routing could not, and runs the transformation. */
  shape(endpoint: EndpointRecord, message: MessageContent, exempt: Exempt): Promise<Shaped>;
  /**
   * Gives the filter's condition that the message fails in the endpoint's version. It gives none if the downgrade
   * fails.
   */
  unmet(endpoint: EndpointRecord, message: MessageContent): Promise<UnmetCondition | undefined>;
  /**
   * Shapes the message as for a resend, but with this transformation, and also gives what that wrote to the console.
   */
  rehearse(endpoint: EndpointRecord, message: MessageContent, script: Script): Promise<Shaped & { logs: string[] }>;
}

export interface ShaperDeps {
  scripts: Pick<Scripts, "run">;
  vault: Vault;
  /** Has the endpoint's kind check what a transformation has asked for, and turn it into a payload. */
  applyScript(script: Script, payload: Payload, asked: Transformed, endpoint: EndpointRecord): Payload;
  downgradesFor: DowngradesFor;
}

interface Request {
  endpoint: EndpointRecord;
  party: Party;
  exempt: Exempt;
  script: Script | null;
  logs: string[];
}

function unwrapped<Value>(result: Result<Value>): Value {
  if (!result.ok) throw new ScriptError(result.error);
  return result.value;
}

function checkSize(bytes: number): void {
  if (bytes > MAX_INPUT_BYTES)
    throw new ScriptError(`The message is ${bytes} bytes, and a script takes at most ${formatSize(MAX_INPUT_BYTES)}.`);
}

export function createShaper({ scripts, vault, applyScript, downgradesFor }: ShaperDeps): Shaper {
  const opened = new WeakMap<EndpointRecord, Script | null>();

  function scriptOf(endpoint: EndpointRecord): Script | null {
    if (!endpoint.settings.transformed) return null;
    if (!opened.has(endpoint)) opened.set(endpoint, scriptFor(openCredentials(vault, endpoint)));
    return opened.get(endpoint) ?? null;
  }

  async function downgraded(
    message: MessageContent,
    { endpoint, party }: Pick<Request, "endpoint" | "party">,
  ): Promise<MessageContent> {
    if (message.apiVersion === null) return message;
    const { version, scripts: codes } = await downgradesFor(endpoint, message);
    const pinned = { ...message, apiVersion: version ?? message.apiVersion };
    if (codes.length === 0) return pinned;
    checkSize(message.body.length);
    const data = new TextDecoder().decode(message.body);
    const changed = unwrapped(await scripts.run(party, { kind: "downgrade", codes, data }));
    return changed === null ? pinned : { ...pinned, body: Buffer.from(changed) };
  }

  async function steps(stored: MessageContent, request: Request): Promise<Shaped> {
    const { endpoint, party, exempt, script, logs } = request;
    const message = await downgraded(stored, request);
    const unmet = filterWaits(endpoint.settings, stored) && unmetCondition(endpoint.settings, new Candidate(message));
    if (unmet && !(typeof exempt === "boolean" ? exempt : await exempt()))
      return { kind: "ended", reason: "filtered", unmet };

    let payload = storedPayload(message);
    if (script) {
      checkSize(payload.body.length + (message.params?.length ?? 0));
      const result = await scripts.run(party, transformJob(script, message, payload, endpoint.url));
      logs.push(...result.logs);
      const asked = unwrapped(result);
      if (asked.cancel) return { kind: "ended", reason: "script_cancelled" };
      payload = applyScript(script, payload, asked, endpoint);
    }
    return { kind: "send", apiVersion: message.apiVersion, ...payload };
  }

  const shaped = (message: MessageContent, request: Request): Promise<Shaped> =>
    steps(message, request).catch((error: unknown) => {
      if (error instanceof ScriptError) return { kind: "ended", reason: "script_error", error: error.message };
      throw error;
    });

  return {
    applies: ({ settings }, message) =>
      message.apiVersion !== null || settings.transformed || filterWaits(settings, message),

    async shape(endpoint, message, exempt) {
      const party = { owner: endpoint.ownerKey, lane: endpoint.key };
      return shaped(message, { endpoint, party, exempt, script: scriptOf(endpoint), logs: [] });
    },

    async unmet(endpoint, stored) {
      try {
        const message = await downgraded(stored, { endpoint, party: { owner: endpoint.ownerKey, lane: 0 } });
        return unmetCondition(endpoint.settings, new Candidate(message));
      } catch (error) {
        if (error instanceof ScriptError) return undefined;
        throw error;
      }
    },

    async rehearse(endpoint, message, script) {
      const logs: string[] = [];
      const party = { owner: endpoint.ownerKey, lane: 0 };
      return { ...(await shaped(message, { endpoint, party, exempt: true, script, logs })), logs };
    },
  };
}
