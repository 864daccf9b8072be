import type { InputKind } from "../input-kind.js";

export const RABBITMQ_INPUTS: InputKind[] = [];
