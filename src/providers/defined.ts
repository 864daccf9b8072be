// The settings import this file, and every command of the CLI loads those, so it imports nothing but types.
import type { Provider } from "../signatures/provider.js";
import type { ProviderDescriptor } from "./descriptor.js";

/** The providers that the user has defined, by name. */
export type OwnProviders = ReadonlyMap<string, Provider>;

/** Under this key a descriptor holds what `defineProvider` has made of it, where either build of the package finds it. */
export const DEFINED = Symbol.for("hookwright.provider");

export function ownProviders(descriptors: readonly ProviderDescriptor[]): OwnProviders {
  if (!Array.isArray(descriptors)) throw new RangeError("must be an array");
  const providers = new Map<string, Provider>();
  for (const descriptor of descriptors) {
    const provider: Provider | undefined = Object(descriptor)[DEFINED];
    if (!provider) throw new RangeError("must hold only what defineProvider has returned");
    if (providers.has(descriptor.name)) throw new RangeError(`has two that are named "${descriptor.name}"`);
    providers.set(descriptor.name, provider);
  }
  return providers;
}
