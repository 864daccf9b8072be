import { useState } from "react";
import { Link } from "react-router";
import { usePaged } from "../../api/queries";
import { type Endpoint, endpointLink, nameOf } from "../../endpoints/endpoint";
import { ENDPOINT_COLUMNS } from "../../endpoints/endpoint-list";
import { ReplayButton } from "../../endpoints/replay";
import { ReplayProgress } from "../../endpoints/replay-progress";
import { groupView, type OwnerView, useOwnerView } from "../../session/owner-view";
import { useMay } from "../../session/permissions";
import { Card } from "../../ui/page";
import { Empty } from "../../ui/states";
import { PagedTable } from "../../ui/table";
import { EndpointsWithActivity, useOwner } from "../owner";
import type { Source } from "./source";

const REFRESH_MS = 15_000;

/** A replay that is started here goes through the source's path, and so covers only that source's messages. */
function GroupEndpoints({ group }: { group: OwnerView }) {
  const source = useOwnerView();
  const may = useMay();
  const paged = usePaged<Endpoint>(`${group.api}/endpoint`, { everyMs: REFRESH_MS });
  const [replays, setReplays] = useState<string[]>([]);
  return (
    <>
      {replays.map((id) => (
        <ReplayProgress
          key={id}
          id={id}
          onDismiss={() => setReplays(replays.filter((other) => other !== id))}
          onStart={(next) => setReplays((ids) => [...ids, next])}
        />
      ))}
      <Card
        flush
        title="Endpoints of its group"
        description={
          <>
            They get the events of every source in <Link to={group.link}>{group.name}</Link>, whose page has their
            charts.
          </>
        }
      >
        <PagedTable
          label="Endpoints of its group"
          paged={paged}
          rowKey={({ id }) => id}
          to={({ id }) => endpointLink(group, id)}
          columns={[
            ENDPOINT_COLUMNS.name,
            ENDPOINT_COLUMNS.types,
            ENDPOINT_COLUMNS.status,
            may("replay") && {
              header: "",
              cell: (endpoint) =>
                !endpoint.disabled && (
                  <ReplayButton
                    small
                    endpoint={endpoint}
                    scope={`Only the messages of ${source.name} are sent, to ${nameOf(endpoint)}.`}
                    onStart={(id) => setReplays((before) => [...before, id])}
                  />
                ),
            },
          ]}
          empty={<Empty title="The group has no endpoints yet" />}
        />
      </Card>
    </>
  );
}

/** The content of a source's Endpoints tab. */
export function SourceEndpoints() {
  const { group } = useOwner<Source>();
  return (
    <>
      {group && <GroupEndpoints group={groupView(group)} />}
      <EndpointsWithActivity inGroup={!!group} />
    </>
  );
}
