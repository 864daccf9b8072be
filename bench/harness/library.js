import { Hookwright } from "../../dist/index.js";

// The library is imported by its path, since this folder is a package of its own.
export { Hookwright };

export async function withHooks(database, use, closing = {}) {
  const hooks = await Hookwright.open(database.options);
  try {
    return await use(hooks);
  } finally {
    await hooks.close(closing);
  }
}
