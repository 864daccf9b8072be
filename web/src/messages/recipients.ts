import type { SourceOut } from "../../../dist/api/wire/source";
import { useApi } from "../api/queries";
import type { Page, Reply } from "../api/types";
import type { Endpoint } from "../endpoints/endpoint";
import { groupView, type OwnerView, useOwnerView } from "../session/owner-view";

export const MAX_ENDPOINTS = 250;

/** The endpoints that an owner's messages go to: its own and, for a source, its group's. */
export interface Recipients {
  endpoints: Endpoint[];
  /** Whether an owner has more endpoints than were read. */
  more: boolean;
  error: Error | null;
  /** Whether the owner is a paused source. A portal is never told so. */
  paused: boolean;
  /** Gives the owner of an endpoint, or null if the user has no page for it, as when its source has left its group. */
  ownerOf(endpointId: string): OwnerView | null;
}

export function useRecipients(): Recipients {
  const view = useOwnerView();
  const ofSource = view.kind === "source";
  // The options are those with which a source's pages read it, so that both share one request.
  const source = useApi<Reply<typeof SourceOut>>(ofSource && !view.portal ? view.api : null, { raw: ["schema"] });
  const group = source.data?.group ? groupView(source.data.group) : null;
  const read = { query: { limit: MAX_ENDPOINTS } };
  const own = useApi<Page<Endpoint>>(`${view.api}/endpoint`, read);
  const shared = useApi<Page<Endpoint>>(group && `${group.api}/endpoint`, read);

  function ownerOf(endpointId: string): OwnerView | null {
    const isIn = ({ data }: typeof own): boolean => !!data?.data.some(({ id }) => id === endpointId);
    if (isIn(shared)) return group;
    return !ofSource || isIn(own) || own.data?.done === false ? view : null;
  }
  return {
    endpoints: [own, shared].flatMap(({ data }) => data?.data ?? []),
    more: [own, shared].some(({ data }) => data?.done === false),
    error: [source, own, shared].find(({ data, error }) => error && !data)?.error ?? null,
    paused: source.data?.paused ?? false,
    ownerOf,
  };
}
