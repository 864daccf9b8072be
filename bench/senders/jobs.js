// The peers share this code. A job holds the bytes to send, so that nothing re-serialises what is signed.
export const QUEUE = "webhooks";

export const jobOf = (app, payload) => ({ app, body: JSON.stringify(payload) });

/** Ends the process on a peer's own error, which would otherwise be retried or dropped unseen. */
export function crash(error) {
  console.error(error);
  process.exit(1);
}

/**
 * Picks which of a peer's settings suit a workload. A team would tune for its own workload, so each peer gets its best.
 */
export function kindOf({ path, batch, publishers }) {
  if (path !== "ok") return path;
  if (publishers === 1) return "sequential";
  return batch > 1 ? "batch" : "usual";
}
