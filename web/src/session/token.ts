import { historyEntryValue } from "./history-entry";
import { IS_PORTAL, stored } from "./place";

// A portal's token is not kept in storage, which all the frames and history entries of a tab share: each may be another
// customer's.
export const token = IS_PORTAL ? historyEntryValue("portalToken") : stored("sessionStorage", "hookwright.token");

let refused = false;

/** Whether the last token was dropped because the server refused it. */
export const wasRefused = (): boolean => refused;

export function signIn(value: string): void {
  refused = false;
  token.set(value);
}

export function signOut(because?: "refused"): void {
  refused = because === "refused";
  token.set(null);
}

/** Takes `#token=` out of the address, so that it is not copied or bookmarked. An iframe's host may set a new one. */
export function watchAddress(): void {
  const take = (): void => {
    const given = new URLSearchParams(location.hash.slice(1)).get("token");
    if (!given) return;
    history.replaceState(history.state, "", location.pathname + location.search);
    signIn(given);
  };
  take();
  // `popstate` fires before `hashchange`, and before the router shows the new address.
  addEventListener("popstate", take);
}
