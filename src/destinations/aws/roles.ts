import { randomUUID } from "node:crypto";
import type { STS } from "@aws-sdk/client-sts";
import { MINUTE, SECOND } from "../../domain/quantities.js";
import { loadClient } from "../client-packages.js";
import type { DestinationTools } from "../destination-kind.js";
import { explain, isNetworkError } from "../http/failures.js";
import type { Network } from "../network.js";
import { DEFAULT_REGION } from "./config.js";
import { isDenied, Refusal, translated } from "./errors.js";
import { createClient } from "./sdk.js";

// Assumes roles with the host's own credentials. This is their only use on a customer's behalf.

/** This is the shortest session that STS gives, so a change to a role's trust policy applies soon. */
const SESSION_MS = 15 * MINUTE;
/** The SDK asks for new credentials this long before the old ones end. */
const RENEW_BEFORE_MS = 5 * MINUTE;
const STS_TIMEOUT_MS = 10 * SECOND;
const MAX_SESSIONS = 5000;

interface Session {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken: string;
  expiration: Date;
}

export type RoleTools = Pick<DestinationTools, "network" | "ownerId" | "forCustomer">;

/** No field sets the external id, so one customer cannot pass for another, whose role also trusts the host. */
export const externalIdOf = (ownerId: string): string => `hookwright-${ownerId}`;

export const roleSetup = (ownerId: string): Record<string, string> => ({ "External ID": externalIdOf(ownerId) });

async function assume(sts: STS, roleArn: string, ownerId: string): Promise<Session> {
  const id = externalIdOf(ownerId);
  const { Credentials: given } = await sts
    .assumeRole(
      { RoleArn: roleArn, ExternalId: id, RoleSessionName: id, DurationSeconds: SESSION_MS / SECOND },
      { abortSignal: AbortSignal.timeout(STS_TIMEOUT_MS) },
    )
    .catch((error: unknown) => Promise.reject(translated(error)));
  if (!given?.AccessKeyId || !given.SecretAccessKey || !given.SessionToken || !given.Expiration)
    throw new Refusal("InvalidResponse", "STS gave no credentials.");
  return {
    accessKeyId: given.AccessKeyId,
    secretAccessKey: given.SecretAccessKey,
    sessionToken: given.SessionToken,
    expiration: given.Expiration,
  };
}

/** Says whether a role would admit any other customer too. Such a role may be the operator's, or another customer's. */
async function admitsAnyone(sts: STS, roleArn: string, ownerId: string): Promise<boolean> {
  const admits = (arn: string, id: string): Promise<boolean> =>
    assume(sts, arn, id).then(
      () => true,
      (error: unknown) => (isDenied(error) ? false : Promise.reject(error)),
    );
  if (!(await admits(roleArn, `app_${"0".repeat(27)}`))) return false;
  // An emulator of AWS has no trust policies to obey, which it shows by granting a role that does not exist.
  return !(await admits(roleArn.replace(/\/.*/, `/hookwright-${randomUUID()}`), ownerId));
}

/** Customers read this, so it quotes no error that could describe the host's own files or settings. */
function reasonOf(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  const { name, cause } = Object(error) as Error;
  if (cause instanceof Error && isNetworkError(cause)) return `STS was not reached. ${explain(cause).message}`;
  if (name === "TimeoutError") return "STS did not answer in time.";
  return `The server could not use its own AWS credentials (${name}).`;
}

/** Only the host's settings choose this client's server, because its requests are signed with the host's credentials. */
async function hostClient(Service: typeof STS, network: Network): Promise<STS> {
  const unset = { useFipsEndpoint: undefined, useDualstackEndpoint: undefined };
  const client = createClient(Service, network, unset);
  return client.config.region().then(
    () => client,
    () => createClient(Service, network, { ...unset, region: DEFAULT_REGION }),
  );
}

async function startSession(Service: typeof STS, roleArn: string, tools: RoleTools): Promise<Session> {
  const { network, ownerId, forCustomer } = tools;
  try {
    // Inside a VPC, STS may have a private address, which the customer's policy would refuse.
    const sts = await hostClient(Service, network.operator ?? network);
    const session = await assume(sts, roleArn, ownerId);
    if (!forCustomer || !(await admitsAnyone(sts, roleArn, ownerId))) return session;
  } catch (error) {
    throw new Error(`The role could not be assumed with the external ID ${externalIdOf(ownerId)}. ${reasonOf(error)}`);
  }
  throw new Error(
    `The role is not used, because its trust policy does not require the external ID ${externalIdOf(ownerId)}.`,
  );
}

type Sessions = Map<string, { session: Promise<Session>; renewAt: number }>;

/** A session outlives the client that asked for it, which is closed after a minute's rest. Each instance has its own network. */
const sessionsOf = new WeakMap<Network, Sessions>();

/** Gives the function from which a client gets the role's credentials. Calls that come together share one request. */
export async function roleCredentials(roleArn: string, tools: RoleTools): Promise<() => Promise<Session>> {
  const { network, ownerId } = tools;
  const { STS } = await loadClient("@aws-sdk/client-sts", () => import("@aws-sdk/client-sts"));
  const sessions: Sessions = sessionsOf.get(network) ?? new Map();
  sessionsOf.set(network, sessions);
  const key = `${ownerId} ${roleArn}`;

  return () => {
    const kept = sessions.get(key);
    if (kept && kept.renewAt > Date.now()) return kept.session;
    const entry = { session: startSession(STS, roleArn, tools), renewAt: Date.now() + MINUTE };
    entry.session.then(
      ({ expiration }) => (entry.renewAt = expiration.getTime() - RENEW_BEFORE_MS),
      () => (entry.renewAt = 0),
    );
    sessions.delete(key);
    if (sessions.size >= MAX_SESSIONS) sessions.delete(sessions.keys().next().value as string);
    sessions.set(key, entry);
    return entry.session;
  };
}
