import { historyEntryValue } from "./history-entry";
import { IS_PORTAL, ROOT, SERVER, stored } from "./place";

const KEY_ITEM = `hookwright.session${ROOT}`;
const SENDABLE = /^[!-~]+$/;

// A portal's token is not kept in storage, which all the frames and history entries of a tab share: each may be another
// customer's.
const pasted = IS_PORTAL ? historyEntryValue("portalToken") : stored("sessionStorage", `hookwright.token${ROOT}`);

// The server accepts a session's cookie only together with this key. The portal never reads the key, so it cannot act as
// the member of staff whose browser it is in.
const sessionKey = IS_PORTAL ? undefined : stored("localStorage", KEY_ITEM);

/** A key that came in the address. It is stored only once it has worked, so that a made-up link signs nobody out. */
let arrivingKey: string | null = null;

/** Why nobody is signed in: `token_refused`, `session_ended`, or the server's word for a sign-in that failed. */
let reason: string | null = null;

/** This stands in for a token while the host's own sign-in is in use, until the server refuses that. */
let ofHost: string | null = SERVER.hostSignIn ? "host" : null;

const listeners = new Set<() => void>();
const current = (): string | null =>
  SERVER.hostSignIn ? ofHost : (arrivingKey ?? pasted.get() ?? sessionKey?.get() ?? null);
let announced = current();

function announce(): void {
  if (announced === current()) return;
  announced = current();
  if (announced !== null) reason = null;
  for (const listener of listeners) listener();
}
pasted.subscribe(announce);
sessionKey?.subscribe(announce);

/** What this tab is signed in with: a token, or else the key of the browser's session. */
export const token = {
  get: current,
  subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => listeners.delete(listener);
  },
};

/** A token that a header cannot hold is not sent, because fetch would throw and that would look like a network fault. */
export const bearer = (value: string | null): Record<string, string> =>
  value !== null && SENDABLE.test(value) ? { authorization: `Bearer ${value}` } : {};

const withKey = (key: string): Record<string, string> => ({ "hookwright-session": key });

/** The headers that say who is signed in. */
export function credentials(): Record<string, string> {
  if (SERVER.hostSignIn) return { "hookwright-dashboard": "1" };
  const key = arrivingKey ?? (pasted.get() === null ? sessionKey?.get() : null);
  return key ? withKey(key) : bearer(pasted.get());
}

/** Resolves to the status, or to 0 if no answer came. The request outlives the page. */
const send = (method: string, path: string, headers: Record<string, string>): Promise<number> =>
  fetch(`${ROOT}/api/v1${path}`, { method, headers, keepalive: true, cache: "no-store" }).then(
    ({ status }) => status,
    () => 0,
  );

export const signedOutBecause = (): string | null => reason;

/** Whether the last token was dropped because the server refused it. */
export const wasRefused = (): boolean => reason === "token_refused";

export function signIn(value: string): void {
  reason = null;
  pasted.set(value);
}

/** Forgets the token, and ends the session. Without its key the session is of no use, even if the server is not reached. */
export function signOut(): void {
  reason = null;
  const key = sessionKey?.get();
  if (key) void send("POST", "/auth/logout", withKey(key));
  sessionKey?.set(null);
  pasted.set(null);
}

/** Drops a token or a key that the server has refused, if it is still the one in use. */
export function dropRefused(value: string): void {
  if (value !== current() || value === arrivingKey) return;
  if (SERVER.hostSignIn) {
    ofHost = null;
    announce();
    return;
  }
  const isToken = value === pasted.get();
  reason = isToken ? "token_refused" : "session_ended";
  (isToken ? pasted : sessionKey)?.set(null);
}

async function adoptKey(key: string): Promise<void> {
  arrivingKey = key;
  announce();
  const status = await send("GET", "/whoami", withKey(key));
  if (status === 200) {
    sessionKey?.set(key);
    pasted.set(null);
  } else reason = status === 401 ? "expired" : "failed";
  arrivingKey = null;
  announce();
}

/**
 * Takes `#token=`, and the result of a single sign-on, out of the address, so that they are not copied or bookmarked. An
 * iframe's host may set a new token.
 */
export function watchAddress(): void {
  if (SERVER.hostSignIn) return;
  const take = (): void => {
    const fragment = new URLSearchParams(location.hash.slice(1));
    const [given, key, failure] = (IS_PORTAL ? ["token"] : ["token", "session", "sign-in"]).map((name) =>
      fragment.get(name),
    );
    if (!given && !key && !failure) return;
    history.replaceState(history.state, "", location.pathname + location.search);
    if (given) {
      signIn(given);
      if (!IS_PORTAL) void send("POST", "/auth/login", bearer(given));
    } else if (key && SENDABLE.test(key)) void adoptKey(key);
    else reason = failure ?? null;
  };
  take();
  // `popstate` fires before `hashchange`, and before the router shows the new address.
  addEventListener("popstate", take);
  // A host of another origin cannot set the fragment without loading the page again, which would lose an unsaved form.
  addEventListener("message", ({ source, data }) => {
    const fromHost = IS_PORTAL && source === parent && parent !== window;
    if (fromHost && data?.type === "hookwright.token" && typeof data.token === "string") signIn(data.token);
  });
  // Every tab follows when one of them signs in or out.
  addEventListener("storage", ({ key, storageArea }) => {
    if (!sessionKey || key !== KEY_ITEM) return;
    const next = storageArea?.getItem(key) ?? null;
    if (next === null && sessionKey.get() !== null) reason = "session_ended";
    sessionKey.set(next);
  });
}
