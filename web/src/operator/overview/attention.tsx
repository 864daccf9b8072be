import { CircleAlert, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { useMay } from "../../session/permissions";
import { Badge } from "../../ui/badge";
import { Button } from "../../ui/button";
import { Card, Notice } from "../../ui/page";
import { Time } from "../../ui/time";
import { describe, type Item } from "./remedies";

const FOLDED = 4;

function Entry({ item, items }: { item: Item; items: Item[] }) {
  const { title, tone, to, remedy } = describe(item, items, useMay());
  const Icon = tone === "bad" ? CircleAlert : TriangleAlert;
  return (
    <li>
      <Icon className={`toned ${tone}`} />
      <div>
        <div>
          {to ? <Link to={to}>{title}</Link> : <strong>{title}</strong>}
          <span className="muted">
            {item.owner && ` · ${item.owner.kind === "group" ? "Group " : ""}${item.owner.name}`}
            {item.endpoint && (
              <>
                {" "}
                · <code>{item.endpoint.url || item.endpoint.uid || item.endpoint.id}</code>
              </>
            )}
          </span>
        </div>
        <div className="muted small-text">
          {item.detail} {/* A certificate's detail has its end, which says more than when the warning began. */}
          {item.since && item.kind !== "certificate_expiring" && (
            <span className="nowrap">
              Since <Time at={item.since} />.
            </span>
          )}
        </div>
      </div>
      <div className="row">{remedy}</div>
    </li>
  );
}

const keyOf = ({ kind, owner, endpoint, msgId, pattern, detail }: Item): string =>
  [kind, owner?.id, endpoint?.id ?? detail, msgId, pattern].join();

export function Attention({ items, truncated }: { items: Item[]; truncated: boolean }) {
  const [all, setAll] = useState(false);
  const may = useMay();
  if (items.length === 0) return <Notice tone="good">Nothing needs attention.</Notice>;
  // Problems that will not go away by themselves come first.
  const sorted = items.toSorted(
    (a, b) => Number(describe(b, items, may).tone === "bad") - Number(describe(a, items, may).tone === "bad"),
  );
  return (
    <Card
      flush
      title={
        <span className="row">
          Needs attention{" "}
          <Badge tone="warn">
            {items.length}
            {truncated && "+"}
          </Badge>
        </span>
      }
      actions={
        items.length > FOLDED && (
          <Button small variant="ghost" aria-expanded={all} onClick={() => setAll(!all)}>
            {all ? "Show fewer" : `Show all ${items.length}`}
          </Button>
        )
      }
    >
      <ul className="attention">
        {(all ? sorted : sorted.slice(0, FOLDED)).map((item) => (
          <Entry key={keyOf(item)} item={item} items={items} />
        ))}
      </ul>
      {truncated && all && <Notice>There is more. It shows as these are mended.</Notice>}
    </Card>
  );
}
