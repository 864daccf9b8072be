import type { InputKind } from "../input-kind.js";

export const SQS_INPUTS: InputKind[] = [];
