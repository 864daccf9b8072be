import { totalmem } from "node:os";
import { constrainedMemory } from "node:process";
import { getHeapStatistics } from "node:v8";

/** The least of the container's limit, the machine's memory and twice the heap's limit (Node gives a small container's heap half). */
export function memoryOfProcess(): number {
  return Math.min(constrainedMemory() || Infinity, totalmem(), 2 * getHeapStatistics().heap_size_limit);
}
