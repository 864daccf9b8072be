/**
 * The server marks the page as the portal when it decides whether the page may be framed, so the two cannot disagree.
 */
export const IS_PORTAL = document.documentElement.dataset.app === "portal";

const { dataset } = document.documentElement;

/** What the server has said about itself in the page. */
export const SERVER = {
  singleSignOn: "singleSignOn" in dataset,
  /** The application that the dashboard is mounted in says who is signed in. */
  hostSignIn: !IS_PORTAL && "hostSignIn" in dataset,
  takesTokens: !("noTokens" in dataset),
  hasPortal: !("noPortal" in dataset),
  mounted: "mounted" in dataset,
};

/** A mount with no public URL gives links as paths. This makes one whole, so that it can be copied. */
export const absolute = (url: string): string => (/^(\/|$)/.test(url) ? location.origin + url : url);

/** The base path of a mount, with the path prefix of any proxy in front of the server, or "". */
export const ROOT = new URL(document.baseURI).pathname.replace(/\/$/, "");

/**
 * Keeps a value in the browser's storage. Where that is blocked, as in a third party's iframe, the value lasts until
 * the page is loaded again.
 */
export function stored(area: "sessionStorage" | "localStorage", key: string) {
  let value: string | null = null;
  const listeners = new Set<() => void>();
  try {
    value = window[area].getItem(key);
  } catch {}
  return {
    get: () => value,
    set(next: string | null): void {
      value = next;
      try {
        if (next === null) window[area].removeItem(key);
        else window[area].setItem(key, next);
      } catch {}
      for (const listener of listeners) listener();
    },
    subscribe(listener: () => void): () => void {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
