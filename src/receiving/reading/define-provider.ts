import { invalid } from "../../domain/errors.js";
import { DEFINED } from "../../providers/defined.js";
import type { ProviderDescriptor } from "../../providers/descriptor.js";
import { ownProvider } from "../../providers/own-providers.js";
import { builtIn } from "./source-types.js";

/**
 * Checks the descriptor of a provider that Hookwright does not know, and returns it. Give it to `Hookwright.open` in
 * `providers`, and its `name` is then a type of source. A fault throws `invalid_input`, which names the field.
 *
 * @example
 * const acme = defineProvider({
 *   name: "acme",
 *   signature: { algorithm: "hmac-sha256", header: "Acme-Signature" },
 *   event: { id: "/id", type: "/type" },
 * });
 * const hooks = await Hookwright.open({ providers: [acme] });
 */
export function defineProvider<Name extends string>(descriptor: ProviderDescriptor<Name>): ProviderDescriptor<Name> {
  const provider = ownProvider(descriptor);
  // A process that lacked a replacement for a built-in provider would refuse its events, and not know why.
  if (builtIn(descriptor.name)) throw invalid(["name"], `"${descriptor.name}" is a built-in type. Choose another`);
  return Object.defineProperty({ ...descriptor }, DEFINED, { value: provider });
}
