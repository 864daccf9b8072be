import type { IncomingMessage } from "node:http";
import { API_PARTS, type ApiPart } from "../../access/mounts.js";
import { messageOf } from "../../domain/errors.js";
import type { Role } from "../../domain/scopes.js";
import { oneOf, settingError } from "../../settings.js";

/** Someone whom your own sign-in knows, and their role in the dashboard. The audit log shows the `name`, or else the `id`. */
export interface DashboardUser {
  id: string;
  name?: string | null | undefined;
  role: Role;
}

/** Where `createApi` is mounted, and what it serves. */
export interface ApiOptions<HostRequest = IncomingMessage | Request> {
  /** The whole path under which your server hands requests over, such as `/webhooks`. By default it is the root. */
  basePath?: string | undefined;
  /** The parts to serve, which by default is only `portal`. The others' routes do not exist, and their tokens are refused. */
  expose?: readonly ApiPart[] | undefined;
  /**
   * Says who is using the dashboard, or gives null to refuse them. It is called for each of the dashboard's calls, with the
   * request as your server has it: Express's `req`, Fastify's `request`, or the `Request` that `fetch` was given.
   */
  authenticate?:
    | ((request: HostRequest) => DashboardUser | null | undefined | Promise<DashboardUser | null | undefined>)
    | undefined;
}

export interface MountSettings {
  basePath: string;
  expose: readonly ApiPart[];
  authenticate: ((request: unknown) => unknown) | undefined;
}

const NAMES = ["basePath", "expose", "authenticate"];
// No segment needs escaping in a URL or a page, or has a meaning in a host's route pattern.
const BASE_PATH = /^(\/(?!\.\.?(\/|$))[\w.~@-]+)*\/?$/;

export function parseExpose(parts: unknown): ApiPart[] {
  if (!Array.isArray(parts) || parts.length === 0) throw new RangeError(`must list some of ${API_PARTS.join(", ")}`);
  return parts.map((part) => oneOf(API_PARTS, part));
}

export function parseApiOptions(options: unknown): MountSettings {
  if (typeof options !== "object" || options === null)
    throw settingError("options", 'must be an object, such as { basePath: "/webhooks" }');
  const unknown = Object.keys(options).find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw settingError(unknown, "is not a known option");

  const { basePath = "", expose: parts = ["portal"], authenticate } = options as ApiOptions<unknown>;
  if (typeof basePath !== "string" || !BASE_PATH.test(basePath))
    throw settingError("basePath", 'must be a plain path that starts with a slash, such as "/webhooks"');
  let expose: ApiPart[];
  try {
    expose = parseExpose(parts);
  } catch (error) {
    throw settingError("expose", messageOf(error));
  }
  if (authenticate !== undefined && typeof authenticate !== "function")
    throw settingError("authenticate", "must be a function");
  if (authenticate && !expose.includes("dashboard"))
    throw settingError("authenticate", 'signs people in to the dashboard, so "dashboard" must be in expose');
  if (!authenticate && expose.includes("dashboard") && !expose.includes("api"))
    throw settingError(
      "expose",
      'has a dashboard that nobody could sign in to. Give authenticate, or add "api" for tokens',
    );
  return { basePath: basePath.replace(/\/$/, ""), expose, authenticate };
}
