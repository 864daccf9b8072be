import { totalmem } from "node:os";
import { constrainedMemory } from "node:process";
import { getHeapStatistics } from "node:v8";

/** The container's limit or the machine's memory. In a small container Node gives half of that to its heap. */
export function memoryOfProcess(): number {
  return Math.min(constrainedMemory() || Infinity, totalmem(), 2 * getHeapStatistics().heap_size_limit);
}
