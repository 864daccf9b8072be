import type { InputKind } from "../input-kind.js";

export const NATS_INPUTS: InputKind[] = [];
