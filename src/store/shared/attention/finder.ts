import type { SelectQueryBuilder } from "kysely";
import { countUpTo } from "../indexes.js";
import type { Named } from "../naming.js";
import type { Db, Tables } from "../tables.js";

export const MAX_ITEM_COUNT = 1000;
/** At most this many endpoints or sources that have one kind of trouble are looked at. */
export const MAX_CANDIDATES = 50_000;

export interface Facts {
  count: number;
  since: number | null;
  /** This is the latest reason, error or name that there is for the trouble. */
  cause: string | null;
  /** Where trouble piles up, this number rises with each new case. A dismissal covers the cases up to the mark that it saw. */
  mark?: number;
  messageId?: string;
  line?: string;
  pattern?: string;
  inputId?: string;
  disabled?: boolean;
}

/** Something that may need attention, as an index shows it. */
export interface Candidate extends Named {
  /** This tells the problem from others of its kind in the same place, such as an earlier outage of the same endpoint. */
  subject?: string | number;
  /** The mark is at most this, so a dismissed problem can be passed over without being read. */
  highestMark?: number;
  /** Reads the rest, which costs more. It resolves to null if the problem turns out to be mended. */
  read(): Promise<Facts | null>;
}

export interface Search {
  now: number;
  /** No more candidates than this are needed. */
  limit: number;
  ownerKeys: number[] | undefined;
}

/** Finds the candidates of one kind, in the order in which they are to be shown. */
export type Finder = (db: Db, search: Search) => Promise<Candidate[]>;

export const count = (db: Db, rows: SelectQueryBuilder<Tables, never, object>): Promise<number> =>
  countUpTo(db, rows, MAX_ITEM_COUNT);

/** Drops the rows that have no time, and puts the latest first. */
export const latestFirst = <Row extends { at: number | null }>(rows: Row[]): (Row & { at: number })[] =>
  rows.filter((row): row is Row & { at: number } => row.at !== null).sort((a, b) => b.at - a.at);
