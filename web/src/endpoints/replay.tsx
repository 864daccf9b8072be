import { History } from "lucide-react";
import { lazy, Suspense } from "react";
import { DialogButton } from "../ui/dialog";
import { plural } from "../ui/format";
import { Notice } from "../ui/page";
import { type ReplayProps, useCatchUpPreview } from "./catch-up-preview";

const ReplayDialog = lazy(async () => ({ default: (await import("./replay-dialog")).ReplayDialog }));

export function ReplayButton({ small, label = "Replay", ...props }: ReplayProps & { small?: boolean; label?: string }) {
  const dialog = (close: () => void) => (
    <Suspense>
      <ReplayDialog {...props} onClose={close} />
    </Suspense>
  );
  return (
    <DialogButton small={small} icon={History} dialog={dialog}>
      {label}
    </DialogButton>
  );
}

/** Offers a catch-up, unless the endpoint is known to lack nothing. */
export function CatchUpOffer(props: ReplayProps) {
  const { data, isPending } = useCatchUpPreview(props.endpoint.id);
  if (isPending || (data?.complete && data.total + data.scheduled === 0)) return null;
  return (
    <Notice tone="warn" action={<ReplayButton small label="Catch up" {...props} />}>
      <strong role="status">
        {data?.total
          ? `This endpoint still lacks ${data.complete ? "" : "at least "}${plural(data.total, "message")}.`
          : "This endpoint may have missed messages."}
      </strong>
    </Notice>
  );
}
