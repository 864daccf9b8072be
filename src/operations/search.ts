import { type Static, Type } from "typebox";
import { mapPage, type Page, type PageRequest, pageRequest } from "../domain/paging.js";
import { appKeysOf, hasScope } from "../domain/principal.js";
import type { OwnerKind } from "../domain/records.js";
import { closed, PAGE_FIELDS, text } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { noteUrls } from "../endpoints/auditing.js";
import type { Context } from "../engine/context.js";
import { filterOf } from "../history/filters.js";
import { textSearchOf, withDetails } from "../history/message-details.js";
import { MessageListOptions, presentStored, type StoredMessage } from "../history/messages.js";
import type { SearchFilter, FoundMessage as StoredMatch } from "../store/shared/history/message-search.js";
import { type OwnerName, presentOwner } from "./metrics/attention.js";

/** A message, and the application or source that owns it. */
export type FoundMessage = StoredMessage & { owner: OwnerName };

/** An endpoint, and the application, source or group that owns it. */
export interface FoundEndpoint {
  id: string;
  uid: string | null;
  kind: string;
  url: string;
  owner: OwnerName;
}

const KINDS = { out: "app", in: "src" } as const satisfies Record<string, OwnerKind>;

const { withContent: _, endEarly: __, ...FILTERS } = MessageListOptions.properties;
export const SearchOptions = closed({
  ...FILTERS,
  direction: Type.Optional(Type.Enum(["out", "in"])),
  match: Type.Optional(
    Type.Enum(["id", "text"], { description: "How to read q. By default it is text only if it is no message's id." }),
  ),
});
export type SearchOptions = Static<typeof SearchOptions>;

export const EndpointSearchOptions = closed({ ...PAGE_FIELDS, q: Type.Optional(text(2048)) });
export type EndpointSearchOptions = Static<typeof EndpointSearchOptions>;

const checkSearch = checker(SearchOptions);
const checkEndpointSearch = checker(EndpointSearchOptions);

/** Searches over all applications and sources. */
export interface SearchCalls {
  /**
   * Searches the messages of all owners, newest first and without their bodies. If `q` is a message's whole id or event
   * id, only such messages are listed. Otherwise it is sought in payloads, tags and ids. `match` asks for one of the two
   * alone. A page may end early, even empty, so follow its iterator until it is `done`.
   *
   * @example
   * const { data } = await hooks.overview.messages({ q: "evt_1042", match: "id" });
   */
  messages(options?: SearchOptions): Promise<Page<FoundMessage>>;
  /**
   * Finds the endpoints whose id, uid or URL holds `q`, newest first. A page may end early, as one of messages may.
   *
   * @example
   * const { data } = await hooks.overview.endpoints({ q: "hooks.example.com" });
   */
  endpoints(options?: EndpointSearchOptions): Promise<Page<FoundEndpoint>>;
}

// A letter before the store's iterator says how far a search without `match` has come.
const AS_TEXT = "t";
const NO_ID_YET = "n";
const ITERATOR = /^[tn]?\d{1,15}(\.\d{1,15})?$/;

function marked<Item>(mark: string, page: Page<Item>): Page<Item> {
  const { iterator, prevIterator } = page;
  return {
    ...page,
    iterator: iterator && mark + iterator,
    prevIterator: prevIterator?.replace("-", `-${mark}`) ?? null,
  };
}

export function createSearch(context: Context): SearchCalls {
  const { principal, store } = context;
  const ownerKeys = appKeysOf(principal);

  async function find(
    filter: SearchFilter,
    { q, match }: SearchOptions,
    request: PageRequest,
  ): Promise<Page<StoredMatch> & Pick<SearchFilter, "search">> {
    const mark = request.from?.replace(/[\d.]+/, "");
    const page = { ...request, from: request.from?.slice(mark?.length) ?? null };
    const search = textSearchOf(principal, q);
    if (!search) return store.messageSearch.list(filter, page);
    if (match === "id" || (match === undefined && mark !== AS_TEXT)) {
      const named = await store.messageSearch.list({ ...filter, ref: q?.trim() }, page);
      if (match === "id" || named.data.length > 0 || mark === "") return named;
      if (!named.done) return marked(NO_ID_YET, named);
      page.from = null;
    }
    return { ...marked(AS_TEXT, await store.messageSearch.list({ ...filter, search }, page)), search };
  }

  return {
    async messages(options = {}) {
      const checked = checkSearch(options);
      const kinds = checked.direction ? [KINDS[checked.direction]] : Object.values(KINDS);
      const filter = { ...filterOf(checked), state: checked.state, kinds, ownerKeys };
      const { search, ...page } = await find(filter, checked, pageRequest(checked, "descending", ITERATOR));
      const data = await withDetails(context, page.data, { withPreview: checked.withPreview, search });
      return mapPage({ ...page, data }, (found) => ({ ...presentStored(found), owner: presentOwner(found.owner) }));
    },

    async endpoints(options = {}) {
      const { q = "", ...paging } = checkEndpointSearch(options);
      const page = await store.endpointSearch.list(
        { text: q.trim(), ownerKeys, masked: !hasScope(principal, "secrets") },
        pageRequest(paging, "descending", /^\d{1,15}$/),
      );
      await noteUrls(
        context,
        page.data.map(({ owner, ...endpoint }) => ({ ...endpoint, ownerId: owner.id })),
      );
      return mapPage(page, (found) => ({ ...found, owner: presentOwner(found.owner) }));
    },
  };
}
