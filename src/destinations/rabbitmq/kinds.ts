import type { DestinationKind } from "../destination-kind.js";

export const RABBITMQ_KINDS: DestinationKind[] = [];
