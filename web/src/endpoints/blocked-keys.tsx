import type { BlockedKeyOut } from "../../../dist/api/routes/owned/ordering";
import { usePaged } from "../api/queries";
import type { Reply } from "../api/types";
import { ResendButton, SkipButton } from "../messages/delivery-actions";
import { messageLink } from "../messages/message";
import { REASONS } from "../messages/verdict";
import { useOwnerView } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { formatCount } from "../ui/format";
import { Card, Notice } from "../ui/page";
import { PagedTable } from "../ui/table";
import { Time } from "../ui/time";
import { type Endpoint, endpointApi } from "./endpoint";

export type BlockedKey = Reply<typeof BlockedKeyOut>;

export function BlockedKeys({ endpoint }: { endpoint: Endpoint }) {
  const view = useOwnerView();
  const may = useMay();
  const paged = usePaged<BlockedKey>(`${endpointApi(view, endpoint.id)}/blocked`, {
    query: { limit: 5 },
    everyMs: (page) => (page?.data.some(({ reason }) => reason === null) ? 1500 : 15_000),
  });
  const { data, error } = paged.result;
  if (!data && error) return <Notice tone="warn">Blocked keys could not be loaded. {error.message}</Notice>;
  if (paged.number === 1 && !data?.data.length) return null;
  return (
    <Card
      flush
      title="Blocked ordering keys"
      description="A message failed for good, and later ones with its key wait behind it. Resend it, or skip it to let them go."
    >
      <PagedTable
        label="Blocked keys"
        paged={paged}
        empty={null}
        rowKey={({ msgId }) => msgId}
        to={({ msgId }) => messageLink(view, msgId)}
        columns={[
          {
            header: "Key",
            cell: ({ orderingKey }) =>
              orderingKey ?? (view.kind === "group" ? "All of one source" : "The whole endpoint"),
          },
          { header: "Why", cell: ({ reason }) => (reason ? (REASONS[reason] ?? reason) : "It is being resent.") },
          { header: "Waiting", narrow: true, align: "right", cell: ({ waiting }) => formatCount(waiting) },
          { header: "Blocked", narrow: true, cell: ({ since }) => <Time at={since} /> },
          may("replay") && {
            header: "",
            cell: ({ msgId, failed }) => (
              <div className="row">
                {!endpoint.disabled && <ResendButton messageId={msgId} endpointId={endpoint.id} />}
                <SkipButton messageId={msgId} endpointId={endpoint.id} failed={failed} />
              </div>
            ),
          },
        ]}
      />
    </Card>
  );
}
