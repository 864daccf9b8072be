import type { DestinationKind } from "../destination-kind.js";

export const AWS_KINDS: DestinationKind[] = [];
