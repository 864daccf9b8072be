import { Plus, Webhook } from "lucide-react";
import { useApi, usePaged } from "../api/queries";
import type { Series } from "../api/types";
import { useOwnerView } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { failureRate } from "../ui/activity";
import { StatusBadge } from "../ui/badge";
import { LinkButton } from "../ui/button";
import { formatCount, formatPercent } from "../ui/format";
import { Card } from "../ui/page";
import { Empty } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";
import { KindTitle } from "./destination";
import { type Endpoint, endpointApi, endpointLink, healthOf, nameOf } from "./endpoint";
import { kindOf } from "./kinds";

const REFRESH_MS = 15_000;

const TEACHING = {
  app: "An endpoint is a URL that gets a signed request for each event it subscribes to. Failed requests are retried.",
  source:
    "Add an endpoint to forward this source's events to a URL, signed and with retries, or to fetch them by polling.",
  group: "Add an endpoint to forward the events of all this group's sources to one URL, signed and with retries.",
  operations: "Add an endpoint to be told when deliveries fail, an endpoint is disabled or a key is blocked.",
};

export function TypeList({ types, most = Number.POSITIVE_INFINITY }: { types: string[] | null; most?: number }) {
  if (!types?.length) return <span className="muted">{types ? "None" : "All events"}</span>;
  return (
    <span className="chips">
      {types.slice(0, most).map((type) => (
        <code key={type}>{type}</code>
      ))}
      {types.length > most && <span className="muted small-text nowrap">+{types.length - most} more</span>}
    </span>
  );
}

function LastDay({ endpoint }: { endpoint: Endpoint }) {
  const path = `${endpointApi(useOwnerView(), endpoint.id)}/series`;
  const totals = useApi<Series>(kindOf(endpoint.kind).pulled ? null : path, { query: { range: "24h" } }).data?.totals;
  const rate = totals && failureRate(totals);
  if (!totals || typeof rate !== "number") return <span className="muted">–</span>;
  return (
    <>
      <span className={rate >= 5 ? "toned bad" : undefined}>{formatPercent(rate)}</span>
      <span className="muted"> of {formatCount(totals.succeeded + totals.failed)}</span>
    </>
  );
}

export const ENDPOINT_COLUMNS = {
  name: {
    header: "Endpoint",
    cell: (endpoint) => (
      <>
        <span className="clamp">{nameOf(endpoint)}</span>
        {!kindOf(endpoint.kind).handled && (
          <span className="subline clamp">
            {kindOf(endpoint.kind).configured && (
              <>
                <KindTitle endpoint={endpoint} />
                {endpoint.description && " · "}
              </>
            )}
            {endpoint.description}
          </span>
        )}
      </>
    ),
  },
  types: { header: "Listens to", cell: ({ eventTypes }) => <TypeList types={eventTypes} most={2} /> },
  status: { header: "Status", narrow: true, cell: (endpoint) => <StatusBadge status={healthOf(endpoint)} /> },
} satisfies Record<string, Column<Endpoint>>;

/** The content of an owner's Endpoints tab. `inGroup` says that the owner is a source that also has its group's. */
export function EndpointList({ inGroup }: { inGroup?: boolean | undefined }) {
  const may = useMay();
  const view = useOwnerView();
  const paged = usePaged<Endpoint>(`${view.api}/endpoint`, { everyMs: REFRESH_MS });
  const add = may("editEndpoint") && (
    <LinkButton variant="primary" icon={Plus} to={`${view.link}/endpoints/new`}>
      Add endpoint
    </LinkButton>
  );
  const some = paged.result.data?.data.length !== 0;
  return (
    <Card flush title={some && (inGroup ? "Its own endpoints" : "Where events go")} actions={some && add}>
      <PagedTable
        label="Endpoints"
        paged={paged}
        rowKey={({ id }) => id}
        to={({ id }) => endpointLink(view, id)}
        columns={[
          ENDPOINT_COLUMNS.name,
          ENDPOINT_COLUMNS.types,
          { header: "Failed, 24 h", narrow: true, align: "right", cell: (row) => <LastDay endpoint={row} /> },
          ENDPOINT_COLUMNS.status,
        ]}
        empty={
          <Empty icon={Webhook} title={inGroup ? "No endpoints of its own" : "No endpoints yet"} action={add}>
            {TEACHING[view.kind]}
          </Empty>
        }
      />
    </Card>
  );
}
