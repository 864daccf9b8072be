// The bounds of group commit, which both stores keep to.

/** In rows written, roughly. It keeps a commit to some milliseconds, unless one call is heavier by itself. */
export const MAX_BATCH_WEIGHT = 2000;

/** A batch of this many calls means that the store is under load. */
export const BUSY_BATCH = 32;

/** No caller waits for a result, so under load they are gathered. Many then share each commit and each page. */
export const GATHER_RESULTS_MS = 20;
