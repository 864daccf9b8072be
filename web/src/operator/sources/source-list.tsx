import { ArrowDownToLine, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { groupView } from "../../session/owner-view";
import { useMay } from "../../session/permissions";
import { Badge, StatusBadge } from "../../ui/badge";
import { LinkButton } from "../../ui/button";
import { PageHeader } from "../../ui/page";
import { Empty } from "../../ui/states";
import { OwnerTable } from "../owner-table";
import { providerOf } from "./providers";
import { awaitsSecret, SOURCES, type Source } from "./source";

export function SourceBadges({ source }: { source: Source }) {
  return (
    <>
      <Badge tone={source.scheme === "generic-webhook" ? "warn" : "neutral"}>{providerOf(source.scheme).name}</Badge>
      {awaitsSecret(source) && <Badge tone="warn">Needs its secret</Badge>}
      {source.paused && <StatusBadge status="paused" />}
    </>
  );
}

export function NewSourceButton() {
  if (!useMay()("addOwner")) return null;
  return (
    <LinkButton to="/sources/new" variant="primary" icon={Plus}>
      New source
    </LinkButton>
  );
}

/** Lists all the sources, or those of one group. */
export function SourceTable({ group, empty }: { group?: string; empty: ReactNode }) {
  return (
    <OwnerTable<Source>
      kind="source"
      label="Sources"
      path={SOURCES}
      query={{ group }}
      columns={[
        {
          header: "Provider",
          cell: (source) => (
            <div className="row">
              <SourceBadges source={source} />
            </div>
          ),
        },
        !group && {
          header: "Group",
          cell: (source) =>
            source.group ? (
              <Link to={groupView(source.group).link}>{source.group}</Link>
            ) : (
              <span className="muted">–</span>
            ),
        },
      ]}
      empty={empty}
    />
  );
}

export function SourceList() {
  return (
    <>
      <PageHeader
        title="Sources"
        description="One for each provider that sends webhooks to you."
        actions={<NewSourceButton />}
      />
      <SourceTable
        empty={
          <Empty icon={ArrowDownToLine} title="No sources yet">
            A source gives you a URL for Stripe, GitHub or any other sender. Each request is verified and stored before
            it is acknowledged, and then goes on to your services, with retries.
          </Empty>
        }
      />
    </>
  );
}
