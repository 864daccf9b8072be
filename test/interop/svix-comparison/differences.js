const ID = /\b(app|ep|msg|atmpt|qtask|task)_[0-9A-Za-z]{20,}/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)/g;
// The order of these lists means nothing, and Svix's changes from call to call.
const SETS = ["channels", "eventTypes", "filterTypes", "sensitive"];
// Only the type of these is compared, since each server chooses its own value.
const OPAQUE = ["iterator", "prevIterator", "responseDurationMs", "token", "msg", "loc", "type"];

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/** Replaces ids, times and the receiver's address. An id is named for the call that made it, so a wrong one still shows. */
export function normalised(transcript, receiverUrl) {
  const names = new Map();
  for (const [index, { reply }] of transcript.entries())
    if (reply.body?.id && !names.has(reply.body.id)) names.set(reply.body.id, `<id of call ${index + 1}>`);
  const text = JSON.stringify(transcript)
    .replaceAll(new URL(receiverUrl).host, "<receiver>")
    .replace(ID, (id, prefix) => names.get(id) ?? `<${prefix} id>`)
    .replace(TIME, "<time>");
  return JSON.parse(text);
}

function* compare(svix, ours, path) {
  const [field, type] = [path.at(-1), typeOf(svix)];
  const isOwn = path.includes("payload") || path.includes("schemas") || path.includes("metadata");
  const differs = { path, svix, ours };
  if (type !== typeOf(ours)) yield differs;
  else if (!isOwn && (OPAQUE.includes(field) || (field === "detail" && type === "string"))) return;
  else if (type === "array") {
    const [a, b] = SETS.includes(field) ? [svix.toSorted(), ours.toSorted()] : [svix, ours];
    // A 422 may list any number of faults, so the first stands for their shape.
    if (field === "detail") yield* compare(a[0], b[0], [...path, 0]);
    else if (a.length !== b.length) yield differs;
    else for (const [index, item] of a.entries()) yield* compare(item, b[index], [...path, index]);
  } else if (type === "object") {
    // Our replies have more fields than Svix's, but a user's own object must have the same.
    const names = Object.keys(isOwn || field === "headers" ? { ...svix, ...ours } : svix);
    for (const name of names) yield* compare(svix[name], ours[name], [...path, name]);
  } else if (svix !== ours) yield differs;
}

/** Lists how two replies differ. If their statuses do, their bodies are not compared. */
export function differences(svix, ours) {
  if (svix.status !== ours.status) return [{ path: [], svix, ours }];
  return [...compare(svix.body, ours.body, ["body"])];
}
