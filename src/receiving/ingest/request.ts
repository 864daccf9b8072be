import { isIP } from "node:net";
import { isWithin, type Network } from "../../destinations/address-guard.js";
import type { ChunkSource } from "../../runtime/bodies/held-body.js";
import type { InboundRequest } from "../reading/reading.js";

/** A request to a source, whichever server it came through. */
export interface IngestRequest {
  method: string;
  headers: InboundRequest["headers"];
  /** The origin as the local server sees it. Behind a proxy it is not the one that the provider called. */
  origin: string;
  /** The path and the query. */
  target: string;
  /** The address that connected, if the server tells. */
  peer: string | undefined;
  /** The token of an ingest URL, and the path after it. A request to a receiver has none. */
  ingest?: { token: string; rest: string } | undefined;
  readBody: ChunkSource;
}

/** Strips the port that some proxies add, and the IPv6 prefix that a dual-stack server puts on an IPv4 address. */
function bare(text: string): string {
  return text
    .trim()
    .replace(/^\[(.*)\](:\d+)?$/, "$1")
    .replace(/^(?:::ffff:)?([\d.]+)(:\d+)?$/i, "$1");
}

/** Each proxy appends who called it, so the first address from the right that is not one of ours is the client's. */
export function clientAddress(
  { peer, headers }: Pick<IngestRequest, "peer" | "headers">,
  trusted: readonly Network[],
): string | null {
  if (peer === undefined) return null;
  let address = bare(peer);
  const forwarded = trusted.length > 0 ? String(headers["x-forwarded-for"] ?? "") : "";
  const hops = forwarded.split(",").filter((hop) => hop.trim());
  while (hops.length > 0 && isWithin(address, trusted)) address = bare(hops.pop() as string);
  return isIP(address) ? address : null;
}

/** The URL that the provider called, which some providers sign. `ofSource` and `ofServer` are the two `publicUrl` settings. */
export function calledUrl(request: IngestRequest, ofSource: string | null, ofServer: string | null): string {
  if (ofSource === null) return (ofServer ?? request.origin) + request.target;
  const [base = "", ownQuery] = ofSource.replace(/#.*/, "").split(/(?=\?)/, 2);
  const query = /\?.*/s.exec(request.target)?.[0] ?? ownQuery ?? "";
  const rest = request.ingest?.rest ?? "";
  return (base.endsWith(rest) ? base : base.replace(/\/$/, "") + rest) + query;
}
