import { invalid } from "../errors.js";

/**
 * A place in a poller's feed. A new message takes its own sequence and repeat 0. One that is replayed, or has come due,
 * takes its owner's present sequence and next repeat. Both are given out under the owner's lock, so places are
 * committed in order, and none ever appears behind a reader.
 */
export type Place = [sequence: number, repeat: number];

export const START: Place = [0, 0];
export const END: Place = [Number.MAX_SAFE_INTEGER, 0];

export function isBefore(a: Place, b: Place): boolean {
  return a[0] < b[0] || (a[0] === b[0] && a[1] < b[1]);
}

/**
 * Refuses a place past the end of the feed, as a reader has after the database is restored from a backup. Reading on
 * would skip messages in silence.
 */
export function checkWithin(head: Place, place: Place): void {
  if (isBefore(head, place))
    throw invalid(["iterator"], "is past the end of the feed. Seek, or start again from a time");
}

/** The topic of a poller's pending row that has no place yet, because its `deliverAt` is still to come. */
export const DEFERRED = "deferred";

/** A seek passes over the messages from before `time`, up to the place where the feed ended at the time of the seek. */
interface Cutoff {
  time: number;
  through: Place;
}

/** The filters that decide which deliveries in a part of a feed are shown. */
export interface Selection {
  cutoff: Cutoff | null;
  eventType: string | null;
  channel: string | null;
}

/** The part of a feed after `from`, up to and including `to`. A span is enough to work out again what a page showed. */
export interface Span extends Selection {
  from: Place;
  to: Place;
}

/** Makes an empty span that marks a reader's position. It shows nothing, and so acknowledges nothing. */
export function positionAt(place: Place, cutoff: Cutoff | null): Span {
  const applies = cutoff !== null && isBefore(place, cutoff.through);
  return { from: place, to: place, cutoff: applies ? cutoff : null, eventType: null, channel: null };
}
