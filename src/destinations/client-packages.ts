import { SendFailure } from "./http/failures.js";

/**
 * Loads a broker's client at its first use. The clients are optional peers, so that nobody installs one who does not use it.
 * `packages` names all that the kind needs, as `npm install` takes them.
 */
export async function loadClient<Module>(packages: string, load: () => Promise<Module>): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    if (!/^(ERR_)?MODULE_NOT_FOUND$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
    throw new SendFailure(
      "destination_error",
      `The server lacks a client library. Install it with: npm install ${packages}`,
    );
  }
}
