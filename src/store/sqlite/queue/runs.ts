export const THE_RUN = "message_id = ? AND endpoint_id = ? AND run = ?";
export const RUN_KEY = "message_id AS messageKey, endpoint_id AS endpointKey, run";
