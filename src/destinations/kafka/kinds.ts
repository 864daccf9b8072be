import type { DestinationKind } from "../destination-kind.js";

export const KAFKA_KINDS: DestinationKind[] = [];
