import { isIP } from "node:net";
import { isWithin, type Network } from "../../destinations/address-guard.js";
import type { InboundRequest } from "../reading/reading.js";

/** A request to a source, whichever server it came through. */
export interface IngestRequest {
  method: string;
  headers: InboundRequest["headers"];
  /** As the local server sees it, which behind a proxy is not as the provider did. */
  origin: string;
  /** The path and the query. */
  target: string;
  /** The address that connected, if the server tells. */
  peer: string | undefined;
  /** On an ingest URL: its token, and the path after that. */
  ingest?: { token: string; rest: string } | undefined;
  /** Gives each piece of the body to `take`, and stops if that throws. */
  readBody(take: (chunk: Uint8Array) => void): Promise<void>;
}

/** Some proxies add a port, and a dual-stack server shows an IPv4 address inside an IPv6 one. */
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
  const hops =
    trusted.length === 0
      ? []
      : String(headers["x-forwarded-for"] ?? "")
          .split(",")
          .filter((hop) => hop.trim());
  while (hops.length > 0 && isWithin(address, trusted)) address = bare(hops.pop() as string);
  return isIP(address) ? address : null;
}

/** The URL that the provider called, which some of them sign. */
export function calledUrl(call: IngestRequest, ofSource: string | null, ofServer: string | null): string {
  if (ofSource === null) return (ofServer ?? call.origin) + call.target;
  const [base = "", ownQuery] = ofSource.replace(/#.*/, "").split(/(?=\?)/, 2);
  const query = /\?.*/s.exec(call.target)?.[0] ?? ownQuery ?? "";
  const rest = call.ingest?.rest ?? "";
  return (base.endsWith(rest) ? base : base.replace(/\/$/, "") + rest) + query;
}
