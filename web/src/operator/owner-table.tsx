import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import type { Query } from "../api/client";
import { usePaged } from "../api/queries";
import type { Owner } from "../api/types";
import { type Listed, ownerName, ownerView } from "../session/owner-view";
import { useParam } from "../ui/address";
import { Card } from "../ui/page";
import { SearchBox } from "../ui/search-box";
import { Empty } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";
import { Time } from "../ui/time";

/** Lists applications, sources or groups, with a search box. */
export function OwnerTable<Row extends Listed & { createdAt: string }>(props: {
  kind: Owner["kind"];
  label: string;
  path: string;
  query?: Query;
  columns: (Column<Row> | false)[];
  empty: ReactNode;
}) {
  const [q, setQ] = useParam<string>("q", "");
  const paged = usePaged<Row>(props.path, { query: { ...props.query, q } });
  const named = props.kind !== "group";
  const none = !q && paged.number === 1 && !paged.result.isPlaceholderData && paged.result.data?.data.length === 0;
  return (
    <Card flush>
      {!none && (
        <div className="toolbar">
          <SearchBox label={named ? "Search by name, uid or id" : "Search by uid or id"} value={q} onChange={setQ} />
        </div>
      )}
      <PagedTable
        label={props.label}
        paged={paged}
        rowKey={({ id }) => id}
        to={(owner) => ownerView({ ...owner, kind: props.kind }).link}
        empty={none ? props.empty : <Empty icon={SearchX} title="Nothing matches" />}
        columns={[
          { header: named ? "Name" : "Uid", cell: ownerName },
          {
            header: named ? "Uid or id" : "Id",
            cell: ({ uid, id }) => <code className="muted">{(named && uid) || id}</code>,
          },
          ...props.columns,
          { header: "Created", narrow: true, align: "right", cell: ({ createdAt }) => <Time at={createdAt} /> },
        ]}
      />
    </Card>
  );
}
