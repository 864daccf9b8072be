const MAX_KEPT = 20;

/** The POSTs that have not been seen to succeed, of which any may have had its effect. */
let unanswered: { url: string; body: string | null; key: string }[] = [];

/** Gives a POST its idempotency key. The same request gets the same key until it has succeeded. */
export function keyFor(url: string, body: string | null): string {
  const known = unanswered.find((post) => post.url === url && post.body === body);
  if (known) return known.key;
  // crypto.randomUUID is missing on a page that is served over plain HTTP.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered = [...unanswered.slice(1 - MAX_KEPT), { url, body, key }];
  return key;
}

/** Forgets the keys that a success makes stale. A DELETE may have removed what any of those requests made. */
export function noteSuccess(method: string, url: string): void {
  if (method === "POST") unanswered = unanswered.filter((post) => post.url !== url);
  else if (method === "DELETE") unanswered = [];
}
