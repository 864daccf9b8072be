import { Cable, Plus } from "lucide-react";
import { usePaged } from "../../api/queries";
import { Allowed } from "../../session/allowed";
import { StatusBadge } from "../../ui/badge";
import { LinkButton } from "../../ui/button";
import { Card, PageHeader } from "../../ui/page";
import { Empty } from "../../ui/states";
import { PagedTable } from "../../ui/table";
import { Time } from "../../ui/time";
import { formatLag, formatRefused, INPUTS, type Input, inputLink, REFRESH_MS } from "./input";

export function InputList() {
  return (
    <>
      <PageHeader
        title="Inputs"
        description="The queues and topics that events are published from."
        actions={
          <Allowed to="editInput">
            <LinkButton to="/inputs/new" variant="primary" icon={Plus}>
              New input
            </LinkButton>
          </Allowed>
        }
      />
      <Card flush>
        <PagedTable
          label="Inputs"
          paged={usePaged<Input>(INPUTS, { everyMs: REFRESH_MS })}
          rowKey={({ id }) => id}
          to={({ id }) => inputLink(id)}
          columns={[
            {
              header: "Input",
              cell: ({ name, address }) => (
                <>
                  <span className="clamp">{name}</span>
                  <span className="subline clamp">{address}</span>
                </>
              ),
            },
            { header: "State", narrow: true, cell: ({ state }) => <StatusBadge status={state} /> },
            { header: "Lag", narrow: true, align: "right", cell: formatLag },
            { header: "Refused", narrow: true, align: "right", cell: formatRefused },
            {
              header: "Last error",
              cell: ({ lastError }) =>
                lastError ? (
                  <>
                    <span className="clamp">{lastError.message}</span>
                    <span className="subline">
                      <Time at={lastError.at} />
                    </span>
                  </>
                ) : (
                  <span className="muted">–</span>
                ),
            },
          ]}
          empty={
            <Empty icon={Cable} title="No inputs yet">
              An input reads Kafka, SQS, RabbitMQ or NATS, and publishes each record as an event. A record is
              acknowledged only once it is stored.
            </Empty>
          }
        />
      </Card>
    </>
  );
}
