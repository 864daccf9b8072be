import { absolute, ROOT, SERVER } from "./place";
import { useSession } from "./session";

/** A shell command has this variable in place of an address that the page cannot know. */
const UNKNOWN = "$HOOKWRIGHT_URL";

const OWN_URL = location.origin + ROOT;

/** Where the reader's own shell can call the REST API with a token. */
export const API_URL = SERVER.takesTokens ? OWN_URL : UNKNOWN;

/** Gives the URL that the portal's paths are added to, or null if nothing is known to serve them. */
export function usePortalUrl(): string | null {
  const { publicUrl, portalUrl } = useSession();
  if (SERVER.hasPortal) return publicUrl ?? OWN_URL;
  return portalUrl === null ? null : absolute(portalUrl);
}

/** Gives the URL that a poller's path is added to. The portal serves applications' pollers, and only the API the others. */
export function usePollerUrl(ofApp: boolean): string {
  const [{ publicUrl }, portalUrl] = [useSession(), usePortalUrl()];
  if (!SERVER.takesTokens) return (ofApp && portalUrl) || UNKNOWN;
  // On a server without the portal, the public URL is that of another one, which may have no API.
  return (ofApp || SERVER.hasPortal ? publicUrl : null) ?? OWN_URL;
}
