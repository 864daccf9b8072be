import { type Static, type TObject, Type } from "typebox";
import { END_REASONS } from "../../domain/attempts/retrying.js";
import { Instant, nullable } from "../../domain/schemas.js";
import type { Delivery } from "../../history/deliveries.js";
import type { DeliveryStatus } from "../../store/shared/history/deliveries.js";

/** A status's index in this list is its number in Svix's API. */
export const BY_NUMBER: readonly DeliveryStatus[] = ["delivered", "pending", "failed", "sending", "cancelled"];
const TEXTS = ["success", "pending", "fail", "sending", "canceled"] as const;
type StatusText = (typeof TEXTS)[number];

export const StatusNumber = Type.Integer({
  minimum: 0,
  maximum: 4,
  description: "0 success, 1 pending, 2 fail, 3 sending, 4 canceled.",
});

export const STATUS_OUT = {
  status: StatusNumber,
  statusText: Type.Unsafe<StatusText>({ type: "string", enum: [...TEXTS] }),
};

export const DELIVERY_OUT = {
  ...STATUS_OUT,
  nextAttempt: nullable(Instant),
  reason: nullable(Type.Enum([...END_REASONS])),
  supersededBy: nullable(Type.String({ description: "The message that ran in its place." })),
};

export function statusOut(status: DeliveryStatus): Static<TObject<typeof STATUS_OUT>> {
  const number = BY_NUMBER.indexOf(status);
  return { status: number, statusText: TEXTS[number] as StatusText };
}

/** A caller that has turned `expanded_statuses` off knows no cancelled status, and gets success as it would from Svix. */
export function deliveryOut(
  { status, nextAttemptAt, reason, supersededBy }: Delivery,
  expanded = true,
): Static<TObject<typeof DELIVERY_OUT>> {
  return {
    ...statusOut(status === "cancelled" && !expanded ? "delivered" : status),
    nextAttempt: nextAttemptAt,
    reason,
    supersededBy,
  };
}
