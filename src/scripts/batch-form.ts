// A script of one of Svix's destinations takes a batch of events, and returns the messages to send. Code that is added after
// it calls it with one event at a time. The user's lines come first, so that errors give their own line numbers.

const DIVIDER = "\n// Hookwright added what follows, to run the script above on one event at a time.\n";

const ADAPTER = `handler = ((ofBatch) => async ({ payload, eventType, transformationsParams: { rawPayload } }) => {
  try {
    if (rawPayload !== undefined) JSON.parse(rawPayload);
  } catch {
    payload = rawPayload;
  }
  const { messages, payloads, data, config } = (await ofBatch({ events: [{ payload, eventType }] })) ?? {};
  if (messages?.some(({ subject }) => subject)) throw new Error("A message cannot have a subject here.");
  const whole = data !== undefined && (config?.format ?? "jsonl") !== "jsonl";
  const bodies = messages?.map((message) => message.payload) ?? payloads ?? (whole ? [data] : data);
  if (!Array.isArray(bodies)) throw new Error("handler must return messages, payloads or data.");
  if (bodies.length > 1) throw new Error("handler must make at most one message of an event.");
  if (bodies.length === 0) return { cancel: true };
  return typeof bodies[0] === "string" ? { rawPayload: bodies[0] } : { payload: bodies[0] };
})(handler);
`;

/** Makes a transformation of a script that takes a batch. */
export const fromBatchForm = (code: string): string => code + DIVIDER + ADAPTER;

/** Takes off what `fromBatchForm` has added. Any other transformation is given as it is. */
export const toBatchForm = (code: string): string =>
  code.includes(DIVIDER) ? code.slice(0, code.lastIndexOf(DIVIDER)) : code;
