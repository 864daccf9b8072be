import type { Api } from "../../api.js";
import { HttpError } from "../../errors.js";

const APP = "/api/v1/app/:owner_id";

/** These are the features of Svix that Hookwright lacks. Each path stands for itself and for all below it. */
const UNSUPPORTED: Record<string, string[]> = {
  streaming: [
    "/api/v1/stream",
    "/api/v1/auth/stream",
    "/api/v1/auth/stream-logout",
    "/api/v1/auth/stream-portal-access",
  ],
  "whoami call": ["/api/v1/auth/whoami"],
  connectors: ["/api/v1/connector"],
  integrations: [`${APP}/integration`],
  "environment settings": ["/api/v1/environment/settings"],
  autoconfig: [`${APP}/autoconfig`, `${APP}/endpoint/:endpoint_id/auto-config`, `${APP}/polling-endpoint`],
};

/** Adds a route that explains the lack, for each of those paths that is under `api`'s prefix. */
export function unsupportedRoutes(api: Api): void {
  for (const [feature, paths] of Object.entries(UNSUPPORTED)) {
    // The status is 400, because Svix's SDKs would retry a 501, and callers take a 404 for a missing resource.
    const refuse = async (): Promise<never> => {
      const detail = `Hookwright does not support Svix's ${feature}. See docs/sending/svix.md.`;
      throw new HttpError(400, "not_supported", detail);
    };
    for (const path of paths.filter((path) => path.startsWith(api.prefix))) {
      // The refusal comes before the query and the body are checked, so that no complaint about those hides it.
      for (const below of ["", "/*"])
        api.all(path.slice(api.prefix.length) + below, {
          config: { access: [], forApps: true },
          schema: { hide: true },
          onRequest: refuse,
          handler: refuse,
        });
    }
  }
}
