import { FileUp, Globe, Plus, Tags } from "lucide-react";
import { usePaged } from "../../api/queries";
import { Allowed } from "../../session/allowed";
import { useParam } from "../../ui/address";
import { Badge } from "../../ui/badge";
import { Segmented } from "../../ui/button";
import { DialogButton } from "../../ui/dialog";
import { Card, PageHeader } from "../../ui/page";
import { Empty } from "../../ui/states";
import { PagedTable } from "../../ui/table";
import { EVENT_TYPES, type EventType, linkOf } from "./event-type";
import { EventTypeDialog } from "./event-type-form";
import { ImportDialog } from "./openapi-import";
import { PublicPageDialog } from "./public-page";

const SHOWN_CHARS = 160;
const SHOWN_VERSIONS = 3;

export function TypeBadges({ type }: { type: EventType }) {
  return (
    <>
      {type.deprecated && <Badge tone="warn">Deprecated</Badge>}
      {type.archived && <Badge>Archived</Badge>}
    </>
  );
}

function Versions({ type }: { type: EventType }) {
  const live = type.versions.filter(({ retired }) => !retired).reverse();
  if (live.length === 0) return <span className="muted">–</span>;
  return (
    <div className="row">
      {live.slice(0, SHOWN_VERSIONS).map(({ version }) => (
        <Badge key={version}>{version}</Badge>
      ))}
      {live.length > SHOWN_VERSIONS && <span className="muted">+{live.length - SHOWN_VERSIONS}</span>}
    </div>
  );
}

export function EventTypeList() {
  const [show, setShow] = useParam("show", "active", ["active", "all"] as const);
  const paged = usePaged<EventType>(EVENT_TYPES, { query: { include_archived: show === "all", limit: 50 } });
  return (
    <>
      <PageHeader
        title="Event types"
        description="The catalogue of what you send. Customers choose from it in the portal."
        actions={
          <>
            <Allowed to="manageInstance">
              <DialogButton icon={Globe} dialog={(close) => <PublicPageDialog onClose={close} />}>
                Public page
              </DialogButton>
            </Allowed>
            <Allowed to="editEventTypes">
              <DialogButton icon={FileUp} dialog={(close) => <ImportDialog onClose={close} />}>
                Import OpenAPI
              </DialogButton>
              <DialogButton variant="primary" icon={Plus} dialog={(close) => <EventTypeDialog onClose={close} />}>
                New event type
              </DialogButton>
            </Allowed>
          </>
        }
      />
      <Card flush>
        <div className="toolbar">
          <Segmented
            label="Show"
            value={show}
            onChange={setShow}
            options={[
              ["active", "Active"],
              ["all", "With archived"],
            ]}
          />
        </div>
        <PagedTable
          label="Event types"
          paged={paged}
          rowKey={({ name }) => name}
          to={({ name }) => linkOf(name)}
          columns={[
            {
              header: "Name",
              cell: (type) => (
                <span className="row">
                  <code>{type.name}</code>
                  <TypeBadges type={type} />
                </span>
              ),
            },
            {
              header: "Description",
              cell: ({ description: text }) => (
                <span className="muted">
                  {text.length > SHOWN_CHARS ? `${text.slice(0, SHOWN_CHARS)}…` : text || "–"}
                </span>
              ),
            },
            { header: "Group", narrow: true, cell: ({ groupName }) => groupName ?? <span className="muted">–</span> },
            { header: "Versions", narrow: true, cell: (type) => <Versions type={type} /> },
          ]}
          empty={
            <Empty icon={Tags} title="No event types yet">
              You can publish any type without listing it. List it to describe it to customers, to check each payload
              against a schema, and to change its shape without breaking anyone.
            </Empty>
          }
        />
      </Card>
    </>
  );
}
