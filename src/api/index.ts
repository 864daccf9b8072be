export type { ApiPart } from "../access/mounts.js";
export { createApi, type MountedApi } from "./mount/create-api.js";
export type { ApiOptions, DashboardUser } from "./mount/options.js";
