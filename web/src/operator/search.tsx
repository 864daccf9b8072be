import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { FoundEndpoint } from "hookwright";
import { Search } from "lucide-react";
import { type KeyboardEvent, useEffect, useState } from "react";
import { Link, useNavigate } from "react-router";
import { type Query, withQuery } from "../api/client";
import type { Named, Owner, Page } from "../api/types";
import { readOn } from "../messages/history-pages";
import type { Message } from "../messages/message";
import { type Listed, ownerName, ownerView } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { Badge } from "../ui/badge";
import { Dialog } from "../ui/dialog";
import { Notice } from "../ui/page";
import { SearchBox } from "../ui/search-box";
import { GROUPS } from "./groups/group";

type Found = Pick<Message, "id" | "eventType"> & { owner: Owner };

interface Hit {
  to: string;
  label: string;
  title: string;
  detail: string;
}

const HITS_OF_A_KIND = 5;
const SAME_WORDS = new Intl.Collator("en", { sensitivity: "base" });

function useMatches<Row>(path: string, q: string, query?: Query): UseQueryResult<Page<Row>> {
  return useQuery({
    queryKey: ["search", path, q],
    queryFn: ({ signal }) => readOn<Row>(path, { ...query, q, limit: HITS_OF_A_KIND }, signal),
    enabled: q !== "",
  });
}

function useHits(q: string) {
  const withSources = useMay()("readSources");
  const found = useMatches<Found>("/api/v1/msg", q, { match: "id" });
  const apps = useMatches<Named>("/api/v1/app", q);
  const sources = useMatches<Named>("/ingest/api/v1/source", withSources ? q : "");
  const groups = useMatches<Listed>(GROUPS, withSources ? q : "");
  const endpoints = useMatches<FoundEndpoint>("/api/v1/endpoint", q);
  const owners = (kind: Owner["kind"], label: string, page?: Page<Listed>): Hit[] =>
    (page?.data ?? []).map((owner) => ({
      to: ownerView({ ...owner, kind }).link,
      label,
      title: ownerName(owner),
      detail: (kind !== "group" && owner.uid) || owner.id,
    }));
  const messages = (found.data?.data ?? []).map(({ id, eventType, owner }) => ({
    to: `${ownerView(owner).link}/messages/${id}`,
    label: "Message",
    title: eventType,
    detail: owner.name,
  }));
  const isExact = ({ title, detail }: Hit): boolean =>
    [title, detail].some((text) => SAME_WORDS.compare(text, q) === 0);
  const named = [
    ...owners("app", "Application", apps.data),
    ...owners("source", "Source", sources.data),
    ...owners("group", "Group", groups.data),
  ].sort((one, other) => Number(isExact(other)) - Number(isExact(one)));
  const addresses = (endpoints.data?.data ?? []).map(({ id, uid, url, owner }) => ({
    to: `${ownerView(owner).link}/endpoints/${id}`,
    label: "Endpoint",
    title: url || (uid ?? id),
    detail: owner.name,
  }));
  const further = [
    apps.data?.done === false && { to: withQuery("/apps", { q }), text: "More applications match" },
    sources.data?.done === false && { to: withQuery("/sources", { q }), text: "More sources match" },
    groups.data?.done === false && { to: withQuery("/groups", { q }), text: "More groups match" },
    q !== "" && { to: withQuery("/messages", { q }), text: "Search in sent messages" },
    q !== "" &&
      withSources && { to: withQuery("/messages", { direction: "in", q }), text: "Search in received messages" },
  ].filter((link) => link !== false);
  const all = [found, apps, endpoints, ...(withSources ? [sources, groups] : [])];
  return {
    hits: [...messages, ...named, ...addresses],
    further,
    cutShort: [found.data?.done === false && "messages", endpoints.data?.done === false && "endpoints"].filter(Boolean),
    settled: q !== "" && all.every(({ isPending }) => !isPending),
    error: all.find(({ error }) => error)?.error,
  };
}

function SearchDialog({ onClose }: { onClose(): void }) {
  const [q, setQ] = useState("");
  // The text that Enter was pressed on is remembered, because a pasted id is entered before its results have come.
  const [entered, setEntered] = useState<string>();
  const { hits, further, cutShort, settled, error } = useHits(q);
  const navigate = useNavigate();
  const target = settled && entered === q ? hits[0]?.to : undefined;
  useEffect(() => {
    if (!target) return;
    onClose();
    navigate(target);
  }, [target, navigate, onClose]);

  const onKeyDown = (event: KeyboardEvent<HTMLElement>): void => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) {
      setQ(event.target.value.trim());
      setEntered(event.target.value.trim());
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, a")];
    stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
  };

  return (
    <Dialog title="Search" onClose={onClose}>
      <search className="finder stack tight" onKeyDown={onKeyDown}>
        <SearchBox label="A name, an id or an endpoint's URL" value={q} onChange={setQ} />
        {error && <Notice tone="bad">{error.message}</Notice>}
        <div>
          {hits.map(({ to, label, title, detail }) => (
            <Link key={to} to={to} onClick={onClose}>
              <span className="truncate">
                {title} <span className="muted">{detail}</span>
              </span>
              <Badge>{label}</Badge>
            </Link>
          ))}
          {settled &&
            further.map(({ to, text }) => (
              <Link key={to} to={to} onClick={onClose}>
                <span className="muted">{text}…</span>
              </Link>
            ))}
        </div>
        <p className="muted small-text" role="status">
          {!q && "Paste a message's id, or the id that you or a provider gave the event."}
          {q && !settled && "Searching…"}
          {settled && (hits.length ? "Enter opens the first." : "Nothing has this name, id or URL.")}
          {settled && cutShort.length > 0 && ` More ${cutShort.join(" and ")} may match than are shown.`}
        </p>
      </search>
    </Dialog>
  );
}

export function GlobalSearch() {
  const [open, setOpen] = useState(false);
  useEffect(() => {
    const onKey = (event: globalThis.KeyboardEvent): void => {
      const typing = (event.target as Element).closest("input, textarea, select, dialog");
      if (event.key !== "/" || typing || event.metaKey || event.ctrlKey) return;
      event.preventDefault();
      setOpen(true);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <>
      <button type="button" className="search-button" aria-keyshortcuts="/" onClick={() => setOpen(true)}>
        <Search />
        <span>Search by id or name</span>
        <kbd aria-hidden>/</kbd>
      </button>
      {open && <SearchDialog onClose={() => setOpen(false)} />}
    </>
  );
}
