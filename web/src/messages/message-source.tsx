import { Link } from "react-router";
import { type OwnerView, ownerView } from "../session/owner-view";
import type { Column } from "../ui/table";
import type { Message } from "./message";

type Source = NonNullable<Message["source"]>;

export const sourceView = ({ id, uid }: Source): OwnerView => ownerView({ kind: "source", id, name: uid ?? id });

export function SourceLink({ source }: { source: Source }) {
  const { link, name } = sourceView(source);
  return <Link to={link}>{name}</Link>;
}

/** Gives the column that says whose each row is. Only a group's lists have it, since only they mix sources. */
export function sourceColumn(view?: OwnerView): Column<Pick<Message, "source" | "account">> | false {
  return (
    view?.kind === "group" && {
      header: "Source",
      cell: ({ source, account }) => (
        <>
          <span className="clamp">{source && <SourceLink source={source} />}</span>
          {account && <span className="subline clamp">{account}</span>}
        </>
      ),
    }
  );
}
