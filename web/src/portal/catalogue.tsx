import { Tags } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { stringifyExact, withExactIntegers } from "../../../src/domain/json/exact-integers";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { type CatalogueEntry, useCatalogue } from "../endpoints/catalogue";
import { useOwnerView } from "../session/owner-view";
import { useParam } from "../ui/address";
import { Badge } from "../ui/badge";
import { Card, PageHeader } from "../ui/page";
import { SearchBox } from "../ui/search-box";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/table";
import { Viewer } from "../ui/viewer";
import { fieldsOf } from "./schema-fields";

export type Schema = Record<string, unknown> | boolean | null;

interface EventType extends CatalogueEntry {
  versions: { version: string; retired: boolean; schema: Schema }[];
  /** The schemas in Svix's form, keyed by number. They are shown for a type that has no versions. */
  schemas: Record<string, Schema> | null;
}

function Shape({ schema: stored }: { schema: Schema | undefined }) {
  if (!stored) return <Empty title="No schema">A message of this type will show what it holds.</Empty>;
  const schema = stored === true ? {} : withExactIntegers(stored);
  const fields = fieldsOf(schema);
  const example = Array.isArray(schema.examples) ? schema.examples[0] : undefined;
  return (
    <>
      {fields.length > 0 && (
        <Table
          label="Fields"
          rows={fields}
          rowKey={({ path }) => path}
          columns={[
            {
              header: "Field",
              cell: ({ path, required }) => (
                <>
                  <code>{path}</code> {!required && <span className="subline nowrap">optional</span>}
                </>
              ),
            },
            { header: "Type", cell: ({ type }) => <code className="muted">{type}</code> },
            fields.some(({ description }) => description) && { header: "Meaning", cell: (field) => field.description },
          ]}
        />
      )}
      <div className="card-body stack schema-texts">
        {example !== undefined && <Viewer label="Example" text={stringifyExact(example)} />}
        <Viewer label="JSON Schema" text={stringifyExact(schema)} />
      </div>
    </>
  );
}

export interface VersionedSchema {
  version: string | null;
  schema: Schema;
}

function versionsOf(type: EventType): VersionedSchema[] {
  const numbered = Object.entries(type.schemas ?? {}).map(([version, schema]) => ({ version, schema, retired: false }));
  return (type.versions.length > 0 ? type.versions : numbered).filter(({ retired }) => !retired).reverse();
}

/** Shows one event type. Its `versions` are newest first. */
export function Entry({ type, versions }: { type: CatalogueEntry; versions: VersionedSchema[] }) {
  const [wanted, setVersion] = useParam("version", "");
  const shown = versions.find(({ version }) => version === wanted) ?? versions[0];
  return (
    <Card
      flush
      title={
        <span className="row">
          {type.name} {type.deprecated && <Badge tone="warn">Deprecated</Badge>}
        </span>
      }
      description={type.description}
      actions={
        shown?.version && (
          <select aria-label="Version" value={shown.version} onChange={(event) => setVersion(event.target.value)}>
            {versions.map(({ version }, index) => (
              <option key={version} value={version ?? ""}>
                Version {version}
                {index === 0 && versions.length > 1 ? " (newest)" : ""}
              </option>
            ))}
          </select>
        )
      }
    >
      <Shape schema={shown?.schema} />
    </Card>
  );
}

function StoredEntry({ name }: { name: string }) {
  const result = useApi<EventType>(`/api/v1/event-type/${encodeURIComponent(name)}`);
  return <Loaded result={result}>{(type) => <Entry type={type} versions={versionsOf(type)} />}</Loaded>;
}

/** Lists the types beside the one that is chosen, which `children` shows. */
export function Browser({ entries, children }: { entries: CatalogueEntry[]; children(name: string): ReactNode }) {
  const [search, setSearch] = useParam("q", "");
  const [name] = useParam("type", entries[0]?.name ?? "");
  const found = entries.filter((entry) =>
    `${entry.name} ${entry.description}`.toLowerCase().includes(search.toLowerCase()),
  );
  return (
    <div className="catalogue">
      <Card flush>
        <div className="toolbar">
          <SearchBox label="Search event types" value={search} onChange={setSearch} />
        </div>
        <nav aria-label="Event types">
          {found.map((entry) => (
            <Link
              key={entry.name}
              to={withQuery("", { type: entry.name, q: search })}
              aria-current={entry.name === name}
            >
              <span className="truncate">{entry.name}</span>
              <span className="subline truncate">{entry.description}</span>
            </Link>
          ))}
          {found.length === 0 && <p className="muted card-body">Nothing matches.</p>}
        </nav>
      </Card>
      <div className="stack">{children(name)}</div>
    </div>
  );
}

export function Catalogue() {
  const result = useCatalogue(useOwnerView().kind);
  return (
    <>
      <PageHeader
        title="Event catalogue"
        description="The events that an endpoint can subscribe to, and the data that each carries."
      />
      <Loaded result={result}>
        {(entries) =>
          entries.length > 0 ? (
            <Browser entries={entries}>{(name) => <StoredEntry name={name} />}</Browser>
          ) : (
            <Card flush>
              <Empty icon={Tags} title="No event types are listed yet">
                An endpoint can still take every event, or those whose names you give it.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </>
  );
}
