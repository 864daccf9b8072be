import { maskUrl } from "../domain/masking.js";
import { KIND_OF_MODE } from "../domain/records.js";
import { ScriptError } from "../scripts/jobs.js";
import { eventbridge } from "./aws/eventbridge.js";
import { s3 } from "./aws/s3.js";
import { sns } from "./aws/sns.js";
import { sqs } from "./aws/sqs.js";
import { clientDestination } from "./clients.js";
import type { DestinationKind } from "./destination-kind.js";
import { http } from "./http/destination.js";
import { applyScript } from "./http/scripted-request.js";
import { kafka } from "./kafka/destination.js";
import type { EndpointKind } from "./kind.js";
import { nats } from "./nats/destination.js";
import { rabbitmq } from "./rabbitmq/destination.js";
import { emailKind } from "./reports/email.js";
import type { Reporter } from "./reports/report.js";
import { slackKind } from "./reports/slack.js";
import type { Smtp } from "./reports/smtp.js";

const BUILT_IN: readonly DestinationKind[] = [sqs, sns, eventbridge, s3, kafka, rabbitmq, nats];

/** Only operational endpoints have these kinds, which `withReportKinds` adds. */
const REPORT_KINDS = ["slack", "email"];

/** A kind of endpoint that Hookwright has, or the name of one that was given to `open`. */
export type KindName =
  | "http"
  | "poller"
  | "handler"
  | "sqs"
  | "sns"
  | "eventbridge"
  | "s3"
  | "kafka"
  | "rabbitmq"
  | "nats"
  | "slack"
  | "email"
  | (string & {});

export const KIND_NAME = "^[a-z][a-z0-9-]{0,63}$";

function endpointKindOf(described: DestinationKind): EndpointKind {
  return {
    title: described.title,
    noun: `an endpoint of the kind ${described.kind}`,
    described,
    open: (tools) => clientDestination(described, tools),
    applyScript(script, payload, asked, endpoint, policy) {
      const given = script.masksUrl ? maskUrl(endpoint.url) : endpoint.url;
      if ((asked.url ?? given) !== given || (asked.method ?? "POST") !== "POST")
        throw new ScriptError("Only an HTTP endpoint's script can change the url or the method.");
      return applyScript(script, payload, asked, endpoint, policy);
    },
  };
}

/** Every kind of endpoint that one instance has, under the name that users give as `kind`. */
export type Kinds = ReadonlyMap<string, EndpointKind>;

/** Adds the user's own kinds to ours. It throws if one is malformed, or has a name that is taken. */
export function kindsWith(own: readonly DestinationKind[]): Kinds {
  if (!Array.isArray(own)) throw new RangeError("must be an array");
  const kinds = new Map<string, EndpointKind>([
    ["http", http],
    [KIND_OF_MODE.pulled, { title: "Poller", noun: "a poller, which is sent no requests" }],
    // `hooks.handle` makes a destination for each handler, through handler.ts.
    [KIND_OF_MODE.handled, { title: "Handlers", noun: "the handlers' endpoint" }],
  ]);
  for (const described of [...BUILT_IN, ...own]) {
    const { kind, title, config, open } = described ?? {};
    const name = JSON.stringify(kind);
    if (typeof kind !== "string" || !new RegExp(KIND_NAME).test(kind))
      throw new RangeError(`the kind ${name} must be a name in lower case, of letters, digits and -`);
    if (kinds.has(kind) || REPORT_KINDS.includes(kind)) throw new RangeError(`the kind ${name} exists already`);
    if (typeof title !== "string" || typeof open !== "function" || config?.type !== "object" || !config.properties)
      throw new RangeError(
        `the kind ${name} needs a title, an open function, and a config that is the JSON Schema of an object`,
      );
    kinds.set(kind, endpointKindOf(described));
  }
  return kinds;
}

/** Adds the kinds that put operational events into words. They take no transformation, since they must be able to read the body. */
export function withReportKinds(kinds: Kinds, reportOf: Reporter, smtp: Smtp | null): Kinds {
  const added = [slackKind(reportOf), emailKind(reportOf, smtp)].map((described): [string, EndpointKind] => {
    const { applyScript: _, ...kind } = endpointKindOf(described);
    return [described.kind, kind];
  });
  return new Map([...kinds, ...added]);
}

/** Checks the kinds that customers may add. One that could reach past the address guard is the operator's alone. */
export function checkCustomerKinds(kinds: Kinds, names: string[]): string[] {
  for (const name of names) {
    const found = name === KIND_OF_MODE.handled ? undefined : kinds.get(name);
    if (!found) throw new RangeError(`${JSON.stringify(name)} is not one of ${creatable(kinds).join(", ")}`);
    if (found.described && !found.described.guarded)
      throw new RangeError(`${JSON.stringify(name)} does not pass the address guard, so only the operator may use it`);
  }
  return names;
}

/** The handlers' endpoint is built in, so nobody can ask for that kind. */
export const creatable = (kinds: Kinds): string[] => [...kinds.keys()].filter((name) => name !== KIND_OF_MODE.handled);

/** A database may hold a kind that only another process has. It can be listed, paused and deleted here, but not sent to. */
export function kindOf(kinds: Kinds, { kind }: { kind: string }): EndpointKind {
  return kinds.get(kind) ?? { title: kind, noun: `an endpoint of the kind ${kind}` };
}
