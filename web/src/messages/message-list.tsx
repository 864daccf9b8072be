import { Mails, SearchX } from "lucide-react";
import { useSearchParams } from "react-router";
import { ApiError } from "../api/client";
import { useApi } from "../api/queries";
import { type OwnerView, ownerView, receives, useOwnerView } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { useParam } from "../ui/address";
import { StatusBadge } from "../ui/badge";
import { Button, LinkButton, Segmented } from "../ui/button";
import { formatTime, sentence } from "../ui/format";
import { Card, PageHeader } from "../ui/page";
import { SearchBox } from "../ui/search-box";
import { Empty, Loaded } from "../ui/states";
import { Pager, Table } from "../ui/table";
import { Time } from "../ui/time";
import { TimeFilter, TypeFilter, useHistoryQuery } from "./filters";
import { useHistoryPages } from "./history-pages";
import { type Message, messageApi, messageLink } from "./message";
import { sourceColumn } from "./message-source";

const LIVE_MS = 2000;
const FILTERS = ["q", "state", "type", "after", "before"];
const SENT = ["delivered", "failed", "pending", "unhandled"];
const RECEIVED = [...SENT, "superseded", "invalid"];
const STATES = { app: SENT, source: RECEIVED, group: RECEIVED, operations: [] as string[] };
const DIRECTIONS = [
  ["out", "Sent"],
  ["in", "Received"],
] as const;

const TEACHING = {
  app: "Each event that is published appears here, with its payload and every attempt to deliver it.",
  source: "Each event that a provider sends to a source's URL appears here, with its exact bytes.",
  group: "Each event that a source receives while it is in this group appears here.",
  operations: "Alerts appear here once an operational endpoint subscribes to them.",
};

/** Says whose messages are listed. They are one owner's or, with no `view`, those of all the owners of a kind. */
type Whose = { kind: OwnerView["kind"]; view?: OwnerView };

function Rows({ rows, kind, view }: Whose & { rows: Message[] }) {
  return (
    <Table
      label="Messages"
      rows={rows}
      rowKey={({ id }) => id}
      to={({ id, owner }) => messageLink(owner ? ownerView(owner) : (view as OwnerView), id)}
      columns={[
        { header: "Event", cell: ({ eventType }) => <span className="clamp">{eventType}</span> },
        rows.some(({ state }) => state) && {
          header: "Status",
          narrow: true,
          cell: ({ state }) => state && <StatusBadge status={state} />,
        },
        !view && {
          header: kind === "app" ? "Application" : "Source",
          cell: ({ owner }) => <span className="clamp">{owner?.name}</span>,
        },
        sourceColumn(view),
        { header: "Id", cell: ({ id, eventId }) => <code className="muted clamp">{eventId ?? id}</code> },
        {
          header: receives({ kind }) ? "Received" : "Created",
          narrow: true,
          align: "right",
          cell: ({ timestamp }) => <Time at={timestamp} exact />,
        },
      ]}
    />
  );
}

const NO_SUCH_ID = (
  <Empty icon={SearchX} title="No message has this id">
    Give a whole message id, or the id that the sender gave the event. Messages past their retention are gone.
  </Empty>
);

const NOT_IN_GROUP = (
  <Empty icon={SearchX} title="No message in this group has this id">
    Give a whole message id. To find an event by its provider's id, use the search at the top of the page.
  </Empty>
);

function Found({ view, id }: { view: OwnerView; id: string }) {
  // In a path, dots alone would name another route.
  const askable = !/^\.\.?$/.test(id) && id.length <= 256;
  const result = useApi<Message>(askable ? messageApi(view, id) : null, { query: { with_content: false } });
  if (!askable || (result.error instanceof ApiError && result.error.status === 404))
    return view.kind === "group" ? NOT_IN_GROUP : NO_SUCH_ID;
  return <Loaded result={result}>{(message) => <Rows rows={[message]} kind={view.kind} view={view} />}</Loaded>;
}

function Listed({ kind, view, q, state, live }: Whose & { q: string; state: string; live: boolean }) {
  const history = useHistoryQuery();
  const filters = q ? { q } : { ...history, state };
  const paged = useHistoryPages<Message>(
    view ? `${view.api}/msg` : "/api/v1/msg",
    { ...filters, ...(view ? { with_content: false } : { direction: kind === "app" ? "out" : "in" }) },
    live && LIVE_MS,
  );
  const start = !view && (
    <LinkButton to={kind === "app" ? "/apps" : "/sources"}>
      Go to {kind === "app" ? "applications" : "sources"}
    </LinkButton>
  );
  return (
    <>
      <Loaded result={paged.result} rows={8}>
        {({ data, done, searchedTo }) => {
          if (data.length > 0) return <Rows rows={data} kind={kind} view={view} />;
          if (!done)
            return (
              <Empty
                icon={SearchX}
                title="No match so far"
                action={<Button onClick={paged.next}>Search further back</Button>}
              >
                {searchedTo && `The search has gone back to ${formatTime(searchedTo)}.`}
              </Empty>
            );
          if (q) return NO_SUCH_ID;
          if (paged.number > 1) return <Empty icon={SearchX} title="No older messages match" />;
          if (Object.values(filters).some(Boolean))
            return <Empty icon={SearchX} title="No messages match these filters" />;
          return (
            <Empty icon={Mails} title="No messages yet" action={start}>
              {TEACHING[kind]}
            </Empty>
          );
        }}
      </Loaded>
      <Pager paged={paged} />
    </>
  );
}

function Messages({ kind, view }: Whose) {
  const states = STATES[kind];
  const [params, setParams] = useSearchParams();
  const [q, setQ] = useParam("q", "");
  const [state, setState] = useParam("state", "", states);
  const [live, setLive] = useParam<string>("live", "", ["on"]);
  const clear = (): void =>
    setParams(
      [...params].filter(([name]) => !FILTERS.includes(name)),
      { replace: true },
    );
  return (
    <Card flush>
      <div className="toolbar">
        <SearchBox label={kind === "group" ? "Message id" : "Message id or event id"} value={q} onChange={setQ} />
        {/* An id finds its message whatever the filters are. */}
        <fieldset className="filters" disabled={q !== ""}>
          <select
            aria-label="Status"
            hidden={states.length === 0}
            value={state}
            onChange={(event) => setState(event.target.value)}
          >
            <option value="">Any status</option>
            {states.map((name) => (
              <option key={name} value={name}>
                {sentence(name)}
              </option>
            ))}
          </select>
          <TypeFilter kind={kind} />
          <TimeFilter />
        </fieldset>
        {FILTERS.some((name) => params.has(name)) && (
          <Button variant="ghost" onClick={clear}>
            Clear
          </Button>
        )}
        <button type="button" className="button live" aria-pressed={!!live} onClick={() => setLive(live ? "" : "on")}>
          Follow live
        </button>
      </div>
      {q && view ? <Found view={view} id={q} /> : <Listed {...{ kind, view, q, state }} live={!!live} />}
    </Card>
  );
}

/** The content of an owner's Messages tab. */
export function MessageList() {
  const view = useOwnerView();
  return <Messages kind={view.kind} view={view} />;
}

/** The operator's page of all owners' messages. */
export function AllMessages() {
  const withSources = useMay()("readSources");
  const [direction, setDirection] = useParam<"out" | "in">("direction", "out", withSources ? ["out", "in"] : ["out"]);
  return (
    <>
      <PageHeader
        title="Messages"
        actions={
          withSources && <Segmented label="Direction" value={direction} options={DIRECTIONS} onChange={setDirection} />
        }
      />
      <Messages key={direction} kind={direction === "out" ? "app" : "source"} />
    </>
  );
}
