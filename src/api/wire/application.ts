import type { Static } from "typebox";
import { closed } from "../../domain/schemas.js";
import { type Application, ApplicationChanges, ApplicationInput } from "../../sending/applications.js";
import { RATE_LIMIT, RESOURCE_OUT, Text } from "./shapes.js";

export const ApplicationIn = closed({ ...ApplicationInput.properties, ...RATE_LIMIT }, "ApplicationIn");
export const ApplicationPatch = closed({ ...ApplicationChanges.properties, ...RATE_LIMIT }, "ApplicationPatch");
export const ApplicationOut = closed({ ...RESOURCE_OUT, name: Text }, "ApplicationOut");

export function applicationOut(application: Application): Static<typeof ApplicationOut> {
  return { ...application, rateLimit: application.throttleRate };
}
