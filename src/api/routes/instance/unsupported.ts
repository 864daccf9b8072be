

const APP = "/api/v1/app/:owner_id";

/** These are the features of Svix that Hookwright lacks. Each path stands for itself and for all below it. */
const UNSUPPORTED: Record<string, string[]> = {
  streaming: [
    "/api/v1/stream",
    "/api/v1/auth/stream",
    "/api/v1/auth/stream-logout",
    "/api/v1/auth/stream-portal-access",
  ],
  connectors: ["/api/v1/connector"],
  integrations: [`${APP}/integration`],
  "environment export and import": ["/api/v1/environment"],
  "usage statistics": ["/api/v1/stats"],
  autoconfig: [`${APP}/autoconfig`, `${APP}/endpoint/:endpoint_id/auto-config`, `${APP}/polling-endpoint`],
