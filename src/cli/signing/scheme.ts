import { CustomScheme as Description } from "../../domain/endpoint-fields/fields.js";
import { checker } from "../../domain/validation.js";
import { ownProviders } from "../../providers/defined.js";
import { Descriptor } from "../../providers/schema.js";
import { customProvider, PROVIDERS, SOURCE_TYPES, type Typed } from "../../receiving/reading/source-types.js";
import { oneOf, settingError } from "../../settings.js";
import type { Provider } from "../../signatures/provider.js";
import type { CommandInput } from "../command.js";
import { importProviders } from "../own-modules.js";
import { parseFlag, parseOptional } from "../parsers.js";

export interface SchemeFlags {
  scheme?: string;
  customScheme?: string;
}

/** Reads a `customScheme`, or a descriptor, which is told by its `signature`. */
function parseCustom(text: string): Provider {
  const json: unknown = JSON.parse(text);
  if ("signature" in Object(json)) return customProvider({ descriptor: checker(Descriptor)(json) });
  return customProvider({ customScheme: checker(Description)(json) });
}

/**
 * Reads `--scheme`, `--custom-scheme`, which alone implies the scheme `custom`, and `--providers`. `all` has every
 * provider whose requests can be signed and verified here.
 */
export async function readSchemes({
  flags,
  given,
}: CommandInput<SchemeFlags>): Promise<{ chosen: Typed | undefined; all: Typed[] }> {
  const { customScheme: text, scheme = text === undefined ? undefined : "custom" } = flags;
  if ((scheme === "custom") !== (text !== undefined))
    throw settingError("--custom-scheme", "is needed by the scheme custom, and by no other");
  const descriptors = await importProviders(given);
  const own = parseFlag(given.nameOf("providers"), () => ownProviders(descriptors));
  const providers = new Map([...SOURCE_TYPES.map((name) => [name, PROVIDERS[name]] as const), ...own]);
  const type = parseOptional("--scheme", scheme, (name) => oneOf([...providers.keys()], name));
  const provider = parseOptional("--custom-scheme", text, parseCustom) ?? providers.get(type ?? "");
  if (provider?.fetchedKey)
    throw settingError(
      "--scheme",
      `${type} is signed with the provider's own key, which only a source fetches. Choose another`,
    );
  return {
    chosen: type && provider ? { type, provider } : undefined,
    all: [...providers].flatMap(([name, each]) =>
      name === "custom" || each.fetchedKey ? [] : { type: name, provider: each },
    ),
  };
}
