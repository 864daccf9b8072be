import { Search } from "lucide-react";
import { type KeyboardEvent, useEffect, useState } from "react";
import { Link, useNavigate } from "react-router";
import { useApi } from "../api/queries";
import type { Named, Owner, Page } from "../api/types";
import type { Message } from "../messages/message";
import { type Listed, ownerName, ownerView } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { Badge } from "../ui/badge";
import { Dialog } from "../ui/dialog";
import { Notice } from "../ui/page";
import { SearchBox } from "../ui/search-box";
import { GROUPS } from "./groups/group";

type Found = Pick<Message, "id" | "eventType"> & { owner: Owner };

function useHits(q: string) {
  const read = { query: { q, limit: 5 } };
  const found = useApi<Page<Found>>(q ? "/api/v1/msg" : null, read);
  const apps = useApi<Page<Named>>(q ? "/api/v1/app" : null, read);
  const withSources = useMay()("readSources");
  const sources = useApi<Page<Named>>(q && withSources ? "/ingest/api/v1/source" : null, read);
  const groups = useApi<Page<Listed>>(q && withSources ? GROUPS : null, read);
  const owners = (kind: Owner["kind"], label: string, page?: Page<Listed>) =>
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
  const all = [found, apps, ...(withSources ? [sources, groups] : [])];
  return {
    hits: [
      ...messages,
      ...owners("app", "Application", apps.data),
      ...owners("source", "Source", sources.data),
      ...owners("group", "Group", groups.data),
    ],
    settled: q !== "" && all.every(({ isPending }) => !isPending),
    error: all.find(({ error }) => error)?.error,
  };
}

function SearchDialog({ onClose }: { onClose(): void }) {
  const [q, setQ] = useState("");
  // The text that Enter was pressed on is remembered, because a pasted id is entered before its results have come.
  const [entered, setEntered] = useState<string>();
  const { hits, settled, error } = useHits(q);
  const navigate = useNavigate();
  const label = useMay()("readSources")
    ? "Message id, event id, application, source or group"
    : "Message id, event id or application";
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
        <SearchBox label={label} value={q} onChange={setQ} />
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
        </div>
        <p className="muted small-text" role="status">
          {!q && "Paste a message's id, or the id that you or a provider gave the event."}
          {q && !settled && "Searching…"}
          {settled && (hits.length ? "Enter opens the first." : "Nothing matches. A message's id must be whole.")}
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
