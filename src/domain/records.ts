import type { SchemeName } from "../signatures/schemes/by-name.js";
import type { CustomScheme } from "../signatures/schemes/custom.js";
import type { ClientErrors } from "./retrying.js";

// `key` is a row's integer key and never leaves the process. `id` is the public, time-ordered one.

/** Whoever endpoints and messages belong to: an application. */
export interface OwnerRecord {
  key: number;
  id: string;
  uid: string | null;
  name: string;
  metadata: Record<string, string>;
  throttleRate: number | null;
  /** Rises with every change to the owner or its endpoints, which lets a commit spot a stale route. */
  version: number;
  createdAt: number;
  updatedAt: number;
}

export type Guarantee = "at-least-once" | "at-most-once";

/** `gone` is a 410; `failing` is nothing but failures for too long. */
export type DisabledReason = "manual" | "gone" | "failing";

/** The part of an endpoint that no query looks into. Null means the server's default, or no restriction. */
export interface EndpointSettings {
  description: string;
  metadata: Record<string, string>;
  eventTypes: string[] | null;
  channels: string[] | null;
  signatureScheme: SchemeName;
  customScheme: CustomScheme | null;
  retryScheduleMs: number[] | null;
  requestTimeoutMs: number | null;
  clientErrors: ClientErrors | null;
  /** Svix's own counter, which its 1.x SDK sends and expects back. */
  version: number;
}

export interface EndpointFields {
  uid: string | null;
  /** Without any user name and password, which are sealed. */
  url: string;
  disabledReason: DisabledReason | null;
  paused: boolean;
  guarantee: Guarantee;
  throttleRate: number | null;
  maxInFlight: number | null;
  settings: EndpointSettings;
  /** The encrypted `Credentials`. */
  sealed: string;
}

export interface EndpointRecord extends EndpointFields {
  key: number;
  id: string;
  ownerKey: number;
  /** Rises with every change to the fields. */
  revision: number;
  /** When the current run of failures began. */
  failingSince: number | null;
  createdAt: number;
  updatedAt: number;
}

/** `json` and `raw` bodies are sent as they are; an `envelope` body is the `data` inside one. */
export type BodyFormat = "json" | "raw" | "envelope";

/** What it takes to build a message's request. */
export interface MessageContent {
  id: string;
  type: string;
  format: BodyFormat;
  /** Null means JSON. */
  contentType: string | null;
  body: Uint8Array;
  /** The text of a JSON object whose members join the envelope. */
  extra: string | null;
  occurredAt: number | null;
  createdAt: number;
  sequence: number;
}

export interface MessageRecord extends Omit<MessageContent, "body"> {
  key: number;
  eventId: string | null;
  channels: string[] | null;
  tags: string[] | null;
  deliverAt: number | null;
  /** Null when it was not asked for, or has expired. */
  body: Uint8Array | null;
  expired: boolean;
}
