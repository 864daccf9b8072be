import { setTimeout as sleep } from "node:timers/promises";

const TIMEOUT_MS = 30_000;

/** Waits until `check` gives something true, and returns that. */
export async function until(what, check) {
  for (const end = Date.now() + TIMEOUT_MS; Date.now() < end; await sleep(100)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Calls one server, and adds each call and its reply to `transcript`. A body that is a string is sent as it is. */
export function client(settings) {
  const { url, token, headers, transcript, listed } = settings;
  const note = (call, reply) => transcript?.push({ call, reply, listed });

  async function send(method, path, body) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(text !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: text,
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const reply = { status: response.status, body: parsed(await response.text()) };
    note(`${method} ${path} ${text ?? ""}`, reply);
    return reply.body;
  }

  const methods = ["get", "head", "post", "put", "patch", "delete"];
  return {
    ...Object.fromEntries(methods.map((name) => [name, (path, body) => send(name.toUpperCase(), path, body)])),
    /** Compares something that is not a reply, such as what a receiver got. */
    observe: (what, body) => note(what, { body }),
    as: (token) => client({ ...settings, token }),
    withHeaders: (headers) => client({ ...settings, headers }),
    /** Makes calls that are not compared. */
    quietly: () => client({ ...settings, transcript: undefined }),
    /** Makes calls that differ as a row of the manual's table says: in these fields or, with none, in their status. */
    listed: (row, ...fields) => client({ ...settings, listed: { row, fields } }),
  };
}
