import { SECOND } from "../quantities.js";

// A message that crashes its process must fail in the end, and the deliveries that were only in flight beside it must
// not. So the more crashes in a row a delivery has been through, the fewer others run beside it.

/** A process holds only one delivery at a time that has been through this many crashes. */
export const APART_AFTER_CRASHES = 3;
/** The other such deliveries wait about this long before they can be claimed again. */
export const SUSPECT_WAIT_MS = SECOND;
/** A process finishes all other work before it starts a delivery that has been through this many crashes. */
export const ALONE_AFTER_CRASHES = 4;
/**
 * A delivery fails once it has run alone in this many crashes in a row. While processes are being killed for another
 * reason, three in a row can happen by chance.
 */
export const FAIL_AFTER_LONE_CRASHES = 5;
