import { type Static, Type } from "typebox";
import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import type { OwnerKind } from "../../domain/records.js";
import { closed, text } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import type { Context } from "../../engine/context.js";
import { filterOf } from "../../history/filters.js";
import { MessageListOptions, presentStored, type StoredMessage } from "../../history/messages.js";
import { readSeries, type Series, SeriesOptions } from "../../history/series.js";
import type { BacklogRecord } from "../../store/shared/metrics/backlog.js";
import { type AttentionItem, type OwnerName, presentOwner, presentTrouble } from "./attention.js";

/** Deliveries that wait in the database. */
export interface Backlog {
  due: number;
  /** For a later time: retries, `deliverAt`, and those behind others in their line. */
  scheduled: number;
  /** Whether there are more than were counted. */
  capped: boolean;
  oldestDueAt: Date | null;
}

/** The state of the whole installation. */
export interface Overview {
  backlog: { out: Backlog; in: Backlog };
  counts: { apps: number; sources: number; endpoints: number };
  attention: AttentionItem[];
  /** Whether a kind of item may have more than are listed. */
  truncated: boolean;
}

/** A message, and the application or source that owns it. */
export type FoundMessage = StoredMessage & { owner: OwnerName };

const KINDS = { out: "app", in: "src" } as const satisfies Record<string, OwnerKind>;
const direction = Type.Optional(Type.Enum(["out", "in"]));

export const TrafficOptions = closed({ ...SeriesOptions.properties, direction });
export type TrafficOptions = Static<typeof TrafficOptions>;

const { withContent: _, endEarly: __, ...FILTERS } = MessageListOptions.properties;
export const SearchOptions = closed({ ...FILTERS, direction, q: Type.Optional(text(1024)) });
export type SearchOptions = Static<typeof SearchOptions>;

const checkTraffic = checker(TrafficOptions);
const checkSearch = checker(SearchOptions);

/** The whole installation, over all applications and sources. */
export interface OverviewCalls {
  get(): Promise<Overview>;
  /** By default, what was sent in the last 24 hours. */
  series(options?: TrafficOptions): Promise<Series>;
  /** Newest first, with no content. `q` is an id or an event id. A page may end early, so follow it until it is `done`. */
  messages(options?: SearchOptions): Promise<Page<FoundMessage>>;
}

function presentBacklog({ oldestDueAt, ...counts }: BacklogRecord): Backlog {
  const times = Object.values(oldestDueAt);
  return { ...counts, oldestDueAt: times.length === 0 ? null : new Date(Math.min(...times)) };
}

export function createOverview(context: Pick<Context, "store" | "clock">): OverviewCalls {
  const { store, clock } = context;
  return {
    async get() {
      const now = clock.now();
      const [backlogs, counts, { troubles, truncated }] = await Promise.all([
        store.backlog.get(now),
        store.backlog.sizes(),
        store.attention.list(now),
      ]);
      const backlog = { out: presentBacklog(backlogs.app), in: presentBacklog(backlogs.src) };
      return { backlog, counts, attention: troubles.map(presentTrouble), truncated };
    },

    async series(options = {}) {
      const { direction = "out", range } = checkTraffic(options);
      return readSeries(context, { kind: KINDS[direction], ownerKey: 0, endpointKey: 0 }, range);
    },

    async messages(options = {}) {
      const checked = checkSearch(options);
      const page = pageRequest(checked, "descending", /^\d{1,15}(\.\d{1,15})?$/);
      const kinds = checked.direction ? [KINDS[checked.direction]] : Object.values(KINDS);
      const filter = { ...filterOf(checked), state: checked.state, kinds, ref: checked.q?.trim() || undefined };
      return mapPage(await store.messageSearch.list(filter, page), (found) => ({
        ...presentStored(found),
        owner: presentOwner(found.owner),
      }));
    },
  };
}
