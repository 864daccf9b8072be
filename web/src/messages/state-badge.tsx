import { StatusBadge } from "../ui/badge";
import { plural } from "../ui/format";
import type { Message } from "./message";

/** Shows a message's state, which is plainly "Delivered" only if no endpoint has missed it. */
export function StateBadge({
  message: { state, retrying, missed },
}: {
  message: Pick<Message, "state" | "retrying" | "missed">;
}) {
  if (!state) return null;
  if (state === "pending" && retrying) return <StatusBadge status="retrying" />;
  if (!missed || state === "pending" || state === "failed") return <StatusBadge status={state} />;
  return <StatusBadge status="missed">Missed by {plural(missed, "endpoint")}</StatusBadge>;
}
