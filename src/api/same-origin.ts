import type { FastifyRequest } from "fastify";

/**
 * Says whether a request comes from one of this server's own pages, or from no page at all. Browsers send
 * `Sec-Fetch-Site` only to HTTPS and to localhost, and `Origin` with every request that crosses origins.
 */
export function isSameOrigin({ headers }: FastifyRequest, publicUrl: string | null): boolean {
  const { "sec-fetch-site": site, origin, host } = headers;
  if (site !== undefined) return site === "same-origin";
  if (origin === undefined) return true;
  return (
    URL.canParse(origin) && (new URL(origin).host === host || (!!publicUrl && origin === new URL(publicUrl).origin))
  );
}
