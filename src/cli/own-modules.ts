import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { DestinationKind } from "../destinations/destination-kind.js";
import { messageOf } from "../domain/errors.js";
import type { ProviderDescriptor } from "../providers/descriptor.js";
import { defineProvider } from "../receiving/reading/define-provider.js";
import { settingError } from "../settings.js";
import type { Given } from "./flags.js";

/** Imports the module that a setting names. Its default export is one item, or an array of them. */
async function importAll<Item>(given: Given, name: "providers" | "destinations"): Promise<Item[]> {
  const path = given.text(name);
  if (path === undefined) return [];
  const fault = (message: string): Error => settingError(given.nameOf(name), message);
  const module: { default?: Item | Item[] } = await import(pathToFileURL(resolve(path)).href).catch((error: unknown) =>
    Promise.reject(fault(`could not be imported: ${messageOf(error)}`)),
  );
  if (!module.default)
    throw fault(`must be a module whose default export is a ${name.slice(0, -1)}, or an array of them`);
  return [module.default].flat() as Item[];
}

export const importDestinations = (given: Given): Promise<DestinationKind[]> => importAll(given, "destinations");

export async function importProviders(given: Given): Promise<ProviderDescriptor[]> {
  // The module may have used another copy of Hookwright, or none, so each descriptor is defined again here.
  return (await importAll<ProviderDescriptor>(given, "providers")).map((descriptor, at) => {
    try {
      return defineProvider(descriptor);
    } catch (error) {
      throw settingError(
        given.nameOf("providers"),
        `has a fault in ${descriptor?.name ?? `item ${at}`}: ${messageOf(error)}`,
      );
    }
  });
}
