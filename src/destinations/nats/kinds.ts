import type { DestinationKind } from "../destination-kind.js";

export const NATS_KINDS: DestinationKind[] = [];
