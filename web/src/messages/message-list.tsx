import { useQuery } from "@tanstack/react-query";
import { Mails, SearchX } from "lucide-react";
import { useSearchParams } from "react-router";
import { ApiError, call } from "../api/client";
import { type OwnerView, ownerView, receives, useOwnerView } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { useParam } from "../ui/address";
import { Button, LinkButton, Segmented } from "../ui/button";
import { formatTime, sentence } from "../ui/format";
import { Card, PageHeader } from "../ui/page";
import { SearchBox } from "../ui/search-box";
import { Empty, Loaded } from "../ui/states";
import { Pager, Table } from "../ui/table";
import { Time } from "../ui/time";
import { TimeFilter, TypeFilter, useHistoryQuery } from "./filters";
import { readOn, useHistoryPages } from "./history-pages";
import { type Message, messageApi, messageLink } from "./message";
import { sourceColumn } from "./message-source";
import { StateBadge } from "./state-badge";

const LIVE_MS = 2000;
/** A search costs the server far more than a plain list, so it is repeated less often. */
const LIVE_SEARCH_MS = 10_000;
const ALL_MESSAGES = "/api/v1/msg";
const FILTERS = ["q", "state", "type", "after", "before"];
const SENT = ["delivered", "failed", "retrying", "pending", "unhandled"];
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
        {
          header: "Event",
          cell: ({ eventType, id, eventId }) => (
            <>
              <span className="clamp">{eventType}</span>
              <code className="subline clamp">{eventId ?? id}</code>
            </>
          ),
        },
        rows.some(({ state }) => state) && {
          header: "Status",
          narrow: true,
          cell: (message) => <StateBadge message={message} />,
        },
        !view && {
          header: kind === "app" ? "Application" : "Source",
          cell: ({ owner }) => <span className="clamp">{owner?.name}</span>,
        },
        sourceColumn(view),
        rows.some(({ preview }) => preview) && {
          header: "Payload",
          cell: ({ preview }) => preview && <code className="muted clamp preview">{preview}</code>,
        },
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

const directionOf = (kind: OwnerView["kind"]): string => (kind === "app" ? "out" : "in");

/** Finds the messages whose whole id or event id is `q`, however old they are and whatever the filters say. */
function useNamed({ kind, view }: Whose, q: string): { named: Message[]; loading: boolean } {
  const { data = [], isLoading } = useQuery({
    queryKey: ["named", view?.api ?? kind, q],
    async queryFn({ signal }): Promise<Message[]> {
      const query = { q, match: "id", direction: directionOf(kind), with_preview: true };
      if (!view) return (await readOn<Message>(ALL_MESSAGES, query, signal)).data;
      try {
        return [await call<Message>("GET", messageApi(view, q), { query: { with_content: false }, signal })];
      } catch (error) {
        if (error instanceof ApiError && error.status === 404) return [];
        throw error;
      }
    },
    // In a path, dots alone would name another route.
    enabled: !/^\.{0,2}$/.test(q) && q.length <= 256,
  });
  return { named: data, loading: isLoading };
}

function Listed({ kind, view, q, state, live }: Whose & { q: string; state: string; live: boolean }) {
  const filters = { ...useHistoryQuery(), state, q };
  const seesPayloads = useMay()("seePayloads");
  const paged = useHistoryPages<Message>(
    view ? `${view.api}/msg` : ALL_MESSAGES,
    {
      ...filters,
      with_preview: seesPayloads,
      ...(view ? { with_content: false } : { direction: directionOf(kind), match: "text" }),
    },
    live && (q ? LIVE_SEARCH_MS : LIVE_MS),
  );
  const { named, loading } = useNamed({ kind, ...(view && { view }) }, paged.number === 1 ? q : "");
  const start = !view && (
    <LinkButton to={kind === "app" ? "/apps" : "/sources"}>
      Go to {kind === "app" ? "applications" : "sources"}
    </LinkButton>
  );
  return (
    <>
      <Loaded result={paged.result} rows={8}>
        {({ data, done, searchedTo }) => {
          // The named messages come first. The list's own row for one takes its place, since it has the preview.
          const rows = [...new Map([...named, ...data].map((row) => [row.id, row])).values()];
          if (rows.length > 0) return <Rows rows={rows} kind={kind} view={view} />;
          if (loading) return null;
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
          if (paged.number > 1) return <Empty icon={SearchX} title="No older messages match" />;
          if (Object.values(filters).some(Boolean))
            return (
              <Empty icon={SearchX} title="No messages match these filters">
                {q && !seesPayloads && "Payloads are hidden from you, so only ids and tags were searched."}
              </Empty>
            );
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
  const searched = useMay()("seePayloads") ? "Search payloads, tags and ids" : "Search tags and ids";
  const clear = (): void =>
    setParams(
      [...params].filter(([name]) => !FILTERS.includes(name)),
      { replace: true },
    );
  return (
    <Card flush>
      <div className="toolbar">
        <SearchBox label={searched} value={q} onChange={setQ} />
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
        {FILTERS.some((name) => params.has(name)) && (
          <Button variant="ghost" onClick={clear}>
            Clear
          </Button>
        )}
        <button type="button" className="button live" aria-pressed={!!live} onClick={() => setLive(live ? "" : "on")}>
          Follow live
        </button>
      </div>
      <Listed {...{ kind, view, q, state }} live={!!live} />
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
