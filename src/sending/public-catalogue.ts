import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../domain/quantities.js";
import type { NamedScheme } from "../signatures/schemes/by-name.js";
import type { CatalogueBody } from "../store/shared/preferences.js";
import type { Store } from "../store/store.js";
import type { Shape } from "./contracts/openapi-export.js";
import { SIGNATURE_HEADERS } from "./contracts/signature-headers.js";

const MIN_CHECK_GAP_MS = 25;
/** This bounds how long a change that the revision does not show, such as one of the branding, goes unseen. */
const MAX_AGE_MS = 10 * SECOND;

/** What anyone may know of the catalogue, while it is public. */
export interface PublicView {
  openapi: string;
  body: CatalogueBody;
  headers: { name: string; description: string }[];
  eventTypes: { name: string; description: string; deprecated: boolean; groupName: string | null; shapes: Shape[] }[];
}

/**
 * Makes the function that gives the public catalogue as `render` has prepared it, or null while it is not public. Each
 * caller waits for a check that begins after its call, so a change applies at once. Callers share the checks, which are
 * spaced out, so strangers cannot load the database however many they are.
 */
export function watchPublicCatalogue<Rendered>(
  store: Store,
  scheme: NamedScheme,
  render: (view: PublicView) => Promise<Rendered>,
): () => Promise<Rendered | null> {
  let kept: { revision: string; madeAt: number; rendered: Promise<Rendered> } | undefined;
  let checkedAt = -Infinity;
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<Rendered | null> | undefined;

  async function viewOf(body: CatalogueBody): Promise<PublicView> {
    const { readCatalogue, shapesOf, writeOpenApi } = await import("./contracts/openapi-export.js");
    const types = await readCatalogue(store, true);
    return {
      openapi: await writeOpenApi(types, { scheme, body, public: true }),
      body,
      headers: Object.entries(SIGNATURE_HEADERS[scheme]).map(([name, description]) => ({ name, description })),
      eventTypes: types.map((type) => {
        const { name, description, deprecated, groupName } = type;
        return { name, description, deprecated, groupName, shapes: shapesOf(type) };
      }),
    };
  }

  async function check(): Promise<Rendered | null> {
    const waitMs = checkedAt + MIN_CHECK_GAP_MS - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    next = undefined;
    checkedAt = performance.now();
    const settings = await store.preferences.getCatalogue();
    if (!settings.public) {
      kept = undefined;
      return null;
    }
    const revision = `${settings.body} ${await store.preferences.catalogueRevision()}`;
    // A failure is kept too, or a catalogue that is too large would be read again for every stranger.
    if (kept?.revision !== revision || checkedAt - kept.madeAt > MAX_AGE_MS)
      kept = { revision, madeAt: checkedAt, rendered: viewOf(settings.body).then(render) };
    return kept.rendered;
  }

  return () => {
    if (!next) {
      next = last.then(check);
      last = next.catch(() => {});
    }
    return next;
  };
}
