/** The condition that picks one row of `pending`. Its parameters are the fields of a `RunKey`, in order. */
export const THE_RUN = "message_id = ? AND endpoint_id = ? AND run = ?";
/** The columns that read a row of `pending` as a `RunKey`. */
export const RUN_KEY = "message_id AS messageKey, endpoint_id AS endpointKey, run";
