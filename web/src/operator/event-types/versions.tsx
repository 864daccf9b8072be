import type { PinnedEndpoint, VersionCount } from "hookwright";
import { Link } from "react-router";
import { change, useApi, usePaged } from "../../api/queries";
import { Allowed } from "../../session/allowed";
import { Badge, StatusBadge } from "../../ui/badge";
import { ConfirmButton, Dialog, DialogButton } from "../../ui/dialog";
import { plural } from "../../ui/format";
import { Card, Notice } from "../../ui/page";
import { Empty } from "../../ui/states";
import { PagedTable } from "../../ui/table";
import { Viewer } from "../../ui/viewer";
import { apiOf, type EventType } from "./event-type";
import { schemaText } from "./example";
import { VersionDialog } from "./version-form";

function WhoIsOn({ path, version, onClose }: { path: string; version: string; onClose(): void }) {
  return (
    <Dialog wide title={`Endpoints on ${version}`} onClose={onClose}>
      <p className="muted">To move one, change its API version. Its customer can do that in the portal too.</p>
      <Card flush>
        <PagedTable
          label="Endpoints"
          paged={usePaged<PinnedEndpoint>(`${path}/endpoint`)}
          rowKey={({ id }) => id}
          to={({ appId, id }) => `/apps/${appId}/endpoints/${id}`}
          empty={<Empty title="No endpoint is on this version" />}
          columns={[
            { header: "Endpoint", cell: ({ uid, id }) => <code>{uid ?? id}</code> },
            {
              header: "Application",
              cell: ({ appId, appUid }) => <Link to={`/apps/${appId}`}>{appUid ?? appId}</Link>,
            },
            { header: "Pinned to", narrow: true, cell: ({ apiVersion }) => apiVersion ?? "Its creation" },
            {
              header: "Status",
              narrow: true,
              cell: ({ disabled }) => <StatusBadge status={disabled ? "disabled" : "enabled"} />,
            },
          ]}
        />
      </Card>
    </Dialog>
  );
}

/** Shows an event type's versions, newest first. */
export function Versions({ type }: { type: EventType }) {
  const usage = useApi<{ data: VersionCount[] }>(`${apiOf(type.name)}/version`);
  const live = type.versions.filter(({ retired }) => !retired);
  const cards = type.versions.map(({ version, schema, downgrade, retired }, index) => {
    const path = `${apiOf(type.name)}/version/${version}`;
    const count = usage.data?.data.find((entry) => entry.version === version)?.endpoints;
    const retire = {
      title: `Retire ${version}?`,
      body: count
        ? `This is refused while any endpoint is on it. Move its ${plural(count, "endpoint")} first.`
        : `Nothing can be published in it afterwards, and this cannot be undone.${index === 0 ? " Since it is the first, every publish must then name its version." : ""}`,
      submit: "Retire",
      danger: true,
      onConfirm: () => change("POST", `${path}/retire`, {}),
    };
    return (
      <Card
        key={version}
        title={
          <span className="row">
            {version} {retired && <Badge>Retired</Badge>}
            {version === live.at(-1)?.version && <Badge tone="info">Newest</Badge>}
          </span>
        }
        actions={
          <>
            {count === 0 && !retired && <span className="muted small-text">No endpoints</span>}
            {!!count && (
              <DialogButton small dialog={(close) => <WhoIsOn path={path} version={version} onClose={close} />}>
                {plural(count, "endpoint")}
              </DialogButton>
            )}
            <Allowed to="editEventTypes">
              <DialogButton
                small
                aria-label={`Correct ${version}`}
                dialog={(close) => <VersionDialog type={type} index={index} onClose={close} />}
              >
                Correct
              </DialogButton>
              {!retired && live.length > 1 && (
                <ConfirmButton small aria-label={`Retire ${version}`} confirm={retire}>
                  Retire
                </ConfirmButton>
              )}
            </Allowed>
          </>
        }
      >
        <div className="columns wide version">
          <Viewer label="Schema" text={schemaText(schema)} />
          {downgrade && <Viewer label={`Downgrade to ${type.versions[index - 1]?.version}`} text={downgrade} />}
        </div>
      </Card>
    );
  });
  return (
    <>
      {usage.error && <Notice tone="warn">The endpoints could not be counted. {usage.error.message}</Notice>}
      {cards.reverse()}
    </>
  );
}
