import type { InputKind } from "../input-kind.js";

export const KAFKA_INPUTS: InputKind[] = [];
