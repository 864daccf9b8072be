import { resolve } from "node:path";
import { type AddressPolicy, type Network, parseNetwork } from "./destinations/address-guard.js";
import type { DestinationKind } from "./destinations/destination-kind.js";
import { checkCustomerKinds, type Kinds, kindsWith } from "./destinations/kinds.js";
import { parseMailSender, parseSmtpUrl, type Smtp } from "./destinations/reports/smtp.js";
import type { Resolve } from "./destinations/resolver.js";
import {
  CLIENT_ERRORS,
  type ClientErrors,
  parseRequestTimeout,
  parseRetrySchedule,
} from "./domain/attempts/retrying.js";
import { invalidInput, messageOf } from "./domain/errors.js";
import { DAY, KIB, MIB, parseDuration, parseSize, SECOND } from "./domain/quantities.js";
import { parseEncryptionKey } from "./domain/vault.js";
import type { DeliveryDefaults } from "./engine/scheduling/lane.js";
import { type OwnProviders, ownProviders } from "./providers/defined.js";
import type { ProviderDescriptor } from "./providers/descriptor.js";
import type { Clock } from "./runtime/clock.js";
import type { Logger } from "./runtime/logger.js";
import type { EventDeclarations } from "./sending/declared/events.js";
import { NAMED_SCHEMES, type NamedScheme } from "./signatures/schemes/by-name.js";
import type { Location } from "./store/open.js";
import type { Pool } from "./store/postgres/pool.js";
import { DEFAULT_DATABASE } from "./store/sqlite/files.js";

/** The options of `Hookwright.open`. Durations are text such as `250ms`, `5s`, `2h` or `30d`. */
export interface Options {
  /** The path of a SQLite file, or a `postgres://` URL. Either may hold your own tables too. If given, it must have a value. */
  database?: string | undefined;
  /** Your own `pg.Pool`, in place of `database`. It is left open. */
  pool?: Pool | undefined;
  /**
   * The events that you publish, each with a Standard Schema such as one of Zod, Valibot or ArkType. They give `publish`
   * its types, check each event, and fill the catalogue that customers see.
   */
  events?: EventDeclarations | undefined;
  /** Whether to create and upgrade the tables, which is the default. If not, `hookwright migrate` must have done so. */
  migrate?: boolean | undefined;
  /**
   * The key that encrypts secrets, as 32 bytes in base64. PostgreSQL requires it. On SQLite the default is a key in a
   * file beside the database.
   */
  encryptionKey?: string | undefined;
  /** Networks outside the public internet that endpoints may use, over HTTP or HTTPS. */
  allowNetwork?: readonly string[] | undefined;
  /** Whether endpoints may use plain HTTP to public addresses. */
  allowHttp?: boolean | undefined;
  /** The URL of an HTTP proxy that deliveries go through, by CONNECT. */
  egressProxy?: string | undefined;
  /** The addresses that deliveries come from, for customers' allow-lists. */
  egressIps?: readonly string[] | undefined;
  /** Whether a message's `tracestate` goes to customers' endpoints with its `traceparent`. */
  sendTracestate?: boolean | undefined;
  /** The signature scheme that new endpoints get. */
  signatureScheme?: NamedScheme | undefined;
  /** The wait before each retry. */
  retrySchedule?: readonly string[] | undefined;
  /** How long one request may take, with the whole of its response. */
  requestTimeout?: string | undefined;
  /** Which 4xx responses are retried. */
  clientErrors?: ClientErrors | undefined;
  /** How long an endpoint may do nothing but fail before it is disabled. */
  disableAfter?: string | undefined;
  /** How long a message is kept after it has finished. */
  retention?: string | undefined;
  /** How long an entry of the audit log is kept. */
  auditRetention?: string | undefined;
  /** The largest payload that may be published, such as `512KiB` or `1MiB`. */
  maxPayload?: string | undefined;
  /** The largest request that a source takes. */
  maxInboundPayload?: string | undefined;
  /** Where the outside world reaches this server: the base of ingest URLs, and of the URLs that providers sign. */
  publicUrl?: string | undefined;
  /** Where your team reaches the dashboard, if not at `publicUrl`. The links in Slack and email alerts lead there. */
  dashboardUrl?: string | undefined;
  /** The mail server for `email` endpoints and for endpoints' contacts: `smtp://user:password@host:587`, or `smtps://…`. */
  smtpUrl?: string | undefined;
  /** Whom mail is from, such as `Acme <webhooks@acme.example>`. `smtpUrl` needs it. */
  smtpFrom?: string | undefined;
  /** Networks of your own proxies, whose `X-Forwarded-For` is believed. */
  trustProxy?: readonly string[] | undefined;
  /** Providers of your own, from `defineProvider`. Give them to every process that receives or edits their sources. */
  providers?: readonly ProviderDescriptor[] | undefined;
  /** Kinds of endpoint of your own, from `defineDestination`. Give them to every process that delivers or edits their endpoints. */
  destinations?: readonly DestinationKind[] | undefined;
  /** The kinds of endpoint that customers may add in the portal. */
  customerKinds?: readonly string[] | undefined;
  /** Where to log. By default, warnings and errors go to standard error as JSON. */
  logger?: Logger | undefined;
  /** Replaces DNS. What it answers still passes the address guard. */
  resolver?: Resolve | undefined;
  /** Replaces the time of day, which is otherwise the database's. Timeouts and waits still pass in real time. */
  clock?: Clock | undefined;
}

export const DEFAULTS = {
  database: DEFAULT_DATABASE,
  pool: undefined,
  events: undefined,
  migrate: true,
  encryptionKey: undefined,
  allowNetwork: [],
  allowHttp: false,
  egressProxy: undefined,
  egressIps: [],
  sendTracestate: false,
  signatureScheme: "standard",
  retrySchedule: ["5s", "1m", "5m", "30m", "2h", "8h", "16h", "24h", "24h"],
  requestTimeout: "15s",
  clientErrors: "brief",
  disableAfter: "2d",
  retention: "30d",
  auditRetention: "365d",
  maxPayload: "1MiB",
  maxInboundPayload: "25MiB",
  publicUrl: undefined,
  dashboardUrl: undefined,
  smtpUrl: undefined,
  smtpFrom: undefined,
  trustProxy: [],
  providers: undefined,
  destinations: undefined,
  customerKinds: ["http", "poller"],
  logger: undefined,
  resolver: undefined,
  clock: undefined,
} satisfies { [Name in keyof Required<Options>]: Options[Name] };

export interface Settings extends DeliveryDefaults {
  clientErrors: ClientErrors;
  location: Location;
  mayMigrate: boolean;
  encryptionKey: Uint8Array | null;
  policy: AddressPolicy;
  proxy: URL | null;
  egressIps: string[];
  sendTracestate: boolean;
  signatureScheme: NamedScheme;
  disableAfterMs: number;
  retentionMs: number;
  auditRetentionMs: number;
  maxPayloadBytes: number;
  maxInboundBytes: number;
  publicUrl: string | null;
  dashboardUrl: string | null;
  smtp: Smtp | null;
  trustProxy: Network[];
  providers: OwnProviders;
  kinds: Kinds;
  customerKinds: string[];
  resolve: Resolve | undefined;
}

export function oneOf<T>(choices: readonly T[], value: unknown): T {
  if (choices.includes(value as T)) return value as T;
  throw new RangeError(`${JSON.stringify(value)} is not one of ${choices.join(", ")}`);
}

function textOf(value: unknown): string {
  if (typeof value !== "string" || value === "") throw new RangeError("must be text, and not empty");
  return value;
}

function listOf(value: unknown): string[] {
  if (!Array.isArray(value)) throw new RangeError("must be an array");
  return value.map(textOf);
}

export function parseDatabase(value: unknown): Location {
  const text = textOf(value);
  // The error never repeats the value, because a URL may hold a password.
  if (/^postgres(ql)?:\/\//i.test(text)) return { kind: "postgres", target: text };
  if (/^[a-z]{2}[a-z0-9+]*:|\bdbname=/i.test(text))
    throw new RangeError("must be the path of a SQLite file, or a postgres:// URL");
  if (text === ":memory:")
    throw new RangeError("must be a file: a database in memory would lose acknowledged messages");
  return { kind: "sqlite", path: resolve(text) };
}

function parsePool({ pool, database }: Options): Location {
  if (database !== undefined) throw new RangeError("cannot be given with database");
  if (typeof pool?.connect !== "function" || typeof pool.totalCount !== "number")
    throw new RangeError("must be a pg.Pool");
  return { kind: "postgres", target: pool };
}

function parseProxy(text: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new RangeError("must be a URL such as http://proxy.internal:3128");
}

function parsePublicUrl(text: string): string {
  if (/^https?:\/\/[^?#@\s]+$/i.test(text) && URL.canParse(text)) return text.replace(/(?<!\/)\/+$/, "");
  throw new RangeError("must be a URL such as https://hooks.example.com, with no query or login");
}

export function settingError(name: string, msg: string): Error {
  return invalidInput([{ loc: [name], msg, type: "invalid_setting" }], "invalid_setting");
}

export function parseSettings(options: Options): Settings {
  if (typeof options !== "object")
    throw settingError("options", 'must be an object, such as { database: "./hooks.db" }');
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(DEFAULTS, name));
  if (unknown !== undefined) throw settingError(unknown, "is not a known option");

  // An undefined value most likely comes from a variable that is not set. The default file would take messages, and be
  // gone at the next deploy.
  if ("database" in options && (options.database ?? options.pool ?? null) === null)
    throw settingError("database", `is ${options.database}. Give a path or URL, or leave it out for the default`);

  function read<T>(name: keyof Options, parse: (value: unknown) => T): T {
    try {
      return parse(options[name] ?? DEFAULTS[name]);
    } catch (error) {
      throw settingError(name, messageOf(error));
    }
  }
  const longDuration = (value: unknown): number => parseDuration(value as string, SECOND, 3660 * DAY);

  function readSmtp(): Smtp | null {
    const server = read("smtpUrl", (value) => (value === undefined ? null : parseSmtpUrl(textOf(value))));
    const from = read("smtpFrom", (value) => (value === undefined ? null : parseMailSender(textOf(value))));
    if (server && !from) throw settingError("smtpFrom", "is needed to send mail, as the address that it is from");
    if (from && !server) throw settingError("smtpUrl", "is needed to send mail, since a sender has been given");
    return server && from && { ...server, from };
  }

  const kinds = read("destinations", (value = []) => kindsWith(value as DestinationKind[]));
  return {
    location: options.pool === undefined ? read("database", parseDatabase) : read("pool", () => parsePool(options)),
    mayMigrate: read("migrate", (value) => oneOf([true, false], value)),
    encryptionKey: read("encryptionKey", (value) => (value === undefined ? null : parseEncryptionKey(value as string))),
    policy: {
      allowNetwork: read("allowNetwork", (value) => listOf(value).map(parseNetwork)),
      allowHttp: read("allowHttp", (value) => oneOf([true, false], value)),
    },
    proxy: read("egressProxy", (value) => (value === undefined ? null : parseProxy(textOf(value)))),
    egressIps: read("egressIps", (value) => listOf(value).filter(parseNetwork)),
    sendTracestate: read("sendTracestate", (value) => oneOf([true, false], value)),
    signatureScheme: read("signatureScheme", (value) => oneOf(NAMED_SCHEMES, value)),
    retryScheduleMs: read("retrySchedule", (value) => parseRetrySchedule(listOf(value))),
    requestTimeoutMs: read("requestTimeout", (value) => parseRequestTimeout(value as string)),
    clientErrors: read("clientErrors", (value) => oneOf(CLIENT_ERRORS, value)),
    disableAfterMs: read("disableAfter", longDuration),
    retentionMs: read("retention", longDuration),
    auditRetentionMs: read("auditRetention", longDuration),
    maxPayloadBytes: read("maxPayload", (value) => parseSize(value as string, KIB, 32 * MIB)),
    maxInboundBytes: read("maxInboundPayload", (value) => parseSize(value as string, KIB, 64 * MIB)),
    publicUrl: read("publicUrl", (value) => (value === undefined ? null : parsePublicUrl(textOf(value)))),
    dashboardUrl: read("dashboardUrl", (value) => (value === undefined ? null : parsePublicUrl(textOf(value).trim()))),
    smtp: readSmtp(),
    trustProxy: read("trustProxy", (value) => listOf(value).map(parseNetwork)),
    providers: read("providers", (value = []) => ownProviders(value as ProviderDescriptor[])),
    kinds,
    customerKinds: read("customerKinds", (value) => checkCustomerKinds(kinds, listOf(value))),
    resolve: options.resolver,
  };
}
