import type { ReactNode } from "react";
import type { AttentionItem } from "../../../../dist/operations/metrics/attention";
import { change } from "../../api/queries";
import type { Wire } from "../../api/types";
import { OPERATIONS_VIEW, ownerView } from "../../session/owner-view";
import type { May, Permission } from "../../session/permissions";
import { Button, LinkButton } from "../../ui/button";
import { ConfirmButton } from "../../ui/dialog";
import { CheckField } from "../../ui/form";
import { formatTime } from "../../ui/format";
import { toast } from "../../ui/toast";

export type Item = Wire<AttentionItem>;

/** These items are not about an owner, so their pages need other permissions. */
const OWNERLESS: Partial<Record<Item["kind"], Permission>> = {
  outbox_refused: "readOutbox",
  input_failing: "readInputs",
};

/** `since` is null if what the endpoint has missed cannot be offered. */
function Enable({ api, since }: { api: string; since: string | null }) {
  const onConfirm = async (data: FormData): Promise<void> => {
    // If a replay follows, the page is not reloaded yet: that would remove this dialog before it could show the
    // replay's error.
    await change("PATCH", api, { disabled: false }, { refresh: !data.has("missed") });
    if (data.has("missed")) await change("POST", `${api}/replay-missing`, { since });
    toast("The endpoint is enabled.");
  };
  const body = (
    <>
      <p>It gets new messages again. Deliveries that have failed stay so until you retry them.</p>
      {since && (
        <CheckField name="missed" label={`Also send what it has missed since ${formatTime(since)}`} defaultChecked />
      )}
    </>
  );
  return (
    <ConfirmButton small confirm={{ title: "Enable this endpoint?", body, submit: "Enable", onConfirm }}>
      Enable
    </ConfirmButton>
  );
}

function Recover({ api, since }: { api: string; since: string }) {
  const onConfirm = async (): Promise<void> => {
    await change("POST", `${api}/recover`, { since });
    toast("They are being sent again. Background tasks shows the progress.");
  };
  const body = `Each failed delivery to this endpoint, of messages published since ${formatTime(since)}, gets one more attempt.`;
  return (
    <ConfirmButton small confirm={{ title: "Retry failed deliveries?", body, submit: "Retry", onConfirm }}>
      Retry all
    </ConfirmButton>
  );
}

function Unblock({ api }: { api: string }) {
  const skip = {
    title: "Skip this message?",
    body: "The endpoint does not get it, and the messages that wait behind it go.",
    submit: "Skip",
    danger: true,
    onConfirm: () => change("POST", `${api}/skip`, {}),
  };
  const resend = () =>
    change("POST", `${api}/resend`, {}).then(() => toast("It is being sent again. Success frees the key."));
  return (
    <>
      <Button small onClick={resend}>
        Resend
      </Button>
      <ConfirmButton small confirm={skip}>
        Skip
      </ConfirmButton>
    </>
  );
}

function Retire({ api, pattern }: { api: string; pattern: string }) {
  const onConfirm = async (): Promise<void> => {
    await change("DELETE", `${api}/pattern`, undefined, { query: { pattern } });
    toast("The pattern is retired.");
  };
  const body = (
    <>
      <p>
        Do this if the handler for <code>{pattern}</code> is gone for good. If its process is only down, start that
        instead.
      </p>
      <p>
        The waiting events go to the next pattern that matches them. Those that no pattern matches become unhandled.
      </p>
    </>
  );
  return (
    <ConfirmButton small confirm={{ title: "Retire this pattern?", body, submit: "Retire", danger: true, onConfirm }}>
      Retire pattern
    </ConfirmButton>
  );
}

/** Gives an attention item's title, the page that shows it in full, and the control that mends it if the user may use that. */
export function describe(
  item: Item,
  all: Item[],
  may: May,
): { title: string; tone: "bad" | "warn"; to: string | null; remedy: ReactNode } {
  const { kind, owner, endpoint, since, msgId } = item;
  const view = owner ? ownerView(owner) : OPERATIONS_VIEW;
  const { api, link } = view;
  const opens = may(OWNERLESS[kind] ?? "readOwned", view);
  const [edits, replays] = [may("editEndpoint", view), may("replay", view)];
  const endpointApi = `${api}/endpoint/${endpoint?.id}`;
  const endpointLink = `${link}/endpoints/${endpoint?.id}`;
  const look = (title: string, to: string, label: string) =>
    ({
      title,
      tone: "warn",
      to: opens ? to : null,
      remedy: opens && (
        <LinkButton small to={to}>
          {label}
        </LinkButton>
      ),
    }) as const;

  switch (kind) {
    case "endpoint_failing":
      return look("Endpoint is failing", endpointLink, "See why");
    case "endpoint_disabled":
      return {
        ...look("Endpoint is disabled", endpointLink, "See why"),
        tone: "bad",
        ...(edits && { remedy: <Enable api={endpointApi} since={replays ? since : null} /> }),
      };
    case "certificate_expiring":
      return look(
        "Certificate needs renewing",
        `${endpointLink}/authentication`,
        may("editAuthentication", view) ? "Replace it" : "See it",
      );
    case "key_blocked":
      return {
        ...look(
          item.orderingKey
            ? `Key ${item.orderingKey} is blocked`
            : `Ordered endpoint is blocked${view.kind === "group" ? " for one source" : ""}`,
          `${link}/messages/${msgId}`,
          "See why",
        ),
        tone: "bad",
        ...(replays && { remedy: <Unblock api={`${api}/msg/${msgId}/endpoint/${endpoint?.id}`} /> }),
      };
    case "handler_missing":
      return {
        ...look("Handler is missing", endpointLink, "See them"),
        tone: "bad",
        ...(edits && item.pattern && { remedy: <Retire api={endpointApi} pattern={item.pattern} /> }),
      };
    case "deliveries_failed": {
      const seen = look("Failed deliveries", `${link}/messages?state=failed`, "See them");
      // A disabled endpoint refuses retries, and has its own item.
      const disabled = all.some((other) => other.kind === "endpoint_disabled" && other.endpoint?.id === endpoint?.id);
      return {
        ...seen,
        tone: "bad",
        ...(replays && endpoint && since && !disabled && { remedy: <Recover api={endpointApi} since={since} /> }),
      };
    }
    case "messages_invalid":
      return look("Invalid events", `${link}/messages?state=invalid`, "See them");
    case "requests_rejected":
      return look("Rejected requests", `${link}/rejections`, "See why");
    case "outbox_refused":
      return look("Refused outbox rows", "/outbox", "Review");
    case "input_failing":
      return look("Input is failing", "/inputs", "See why");
    case "reconciliation_failed":
      return look("Reconciliation failed", `${link}/reconciliation`, "See why");
  }
}
