import { CalendarClock } from "lucide-react";
import { useState } from "react";
import { invalid } from "../api/client";
import { useCatalogue } from "../endpoints/catalogue";
import { TypeWarning } from "../endpoints/type-warning";
import type { OwnerView } from "../session/owner-view";
import { useParam } from "../ui/address";
import { Button } from "../ui/button";
import { DialogButton, FormDialog } from "../ui/dialog";
import { TextField } from "../ui/form";
import { textOf } from "../ui/form-values";
import { SuggestingFilter, useDraft } from "../ui/suggesting-filter";

const HOUR_MS = 3_600_000;
const SPANS = { "Last hour": 1, "24 hours": 24, "7 days": 168, "30 days": 720 };
const SHORT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/** A time in the address that cannot be read counts as none. */
function useInstant(name: string): [string, (value: string) => void] {
  const [text, set] = useParam(name, "");
  return [Number.isNaN(Date.parse(text)) ? "" : new Date(text).toISOString(), set];
}

/** Reads the filters by type and time from the address, under the API's names. */
export function useHistoryQuery(): { event_types: string; after: string; before: string } {
  return { event_types: useParam("type", "")[0], after: useInstant("after")[0], before: useInstant("before")[0] };
}

export function TypeFilter({ kind }: { kind: OwnerView["kind"] }) {
  const [type, setType] = useParam("type", "");
  const draft = useDraft(type, setType);
  const names = (useCatalogue(kind).data ?? []).map(({ name }) => name);
  const families = new Set(names.flatMap((name) => (name.includes(".") ? name.replace(/\..*/, ".*") : [])));
  const suggestions = [...families, ...names].sort().map((value) => ({ value }));
  return (
    <>
      <SuggestingFilter label="Event type" placeholder="Any event type" draft={draft} suggestions={suggestions} />
      <TypeWarning kind={kind} types={[type]} />
    </>
  );
}

function localText(at: number | string | undefined): string {
  if (!at) return "";
  const date = new Date(at);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export function RangeFields(props: { since?: number | string; until?: string; required?: boolean; label?: string }) {
  const [since, setSince] = useState(localText(props.since));
  const [until, setUntil] = useState(localText(props.until));
  return (
    <div className="stack tight">
      <div className="columns">
        <TextField
          name="since"
          label={props.label ?? "Created from"}
          type="datetime-local"
          required={props.required}
          value={since}
          onChange={(event) => setSince(event.target.value)}
        />
        <TextField
          name="until"
          label="Until"
          optional
          type="datetime-local"
          value={until}
          onChange={(event) => setUntil(event.target.value)}
        />
      </div>
      <div className="row">
        {Object.entries(SPANS).map(([label, hours]) => (
          <Button key={label} small onClick={() => [setSince(localText(Date.now() - hours * HOUR_MS)), setUntil("")]}>
            {label}
          </Button>
        ))}
        {!props.required && (
          <Button small onClick={() => [setSince(""), setUntil("")]}>
            Any time
          </Button>
        )}
      </div>
    </div>
  );
}

export function rangeOf(data: FormData): { since: string | null; until: string | null } {
  const instant = (name: string): string | null => {
    const text = textOf(data, name);
    if (text && Number.isNaN(Date.parse(text))) throw invalid(name, "is not a time");
    return text && new Date(text).toISOString();
  };
  const [since, until] = [instant("since"), instant("until")];
  if (since && until && until <= since) throw invalid("until", "must be after the start");
  return { since, until };
}

/** The address has fixed times, so that a link shows the same messages tomorrow. */
export function TimeFilter({ label }: { label?: string }) {
  const [after, setAfter] = useInstant("after");
  const [before, setBefore] = useInstant("before");
  const [from, to] = [after, before].map((at) => at && SHORT.format(new Date(at)));
  const apply = (data: FormData): void => {
    const { since, until } = rangeOf(data);
    setAfter(since ?? "");
    setBefore(until ?? "");
  };
  return (
    <DialogButton
      icon={CalendarClock}
      dialog={(close) => (
        <FormDialog disposable title="Filter by time" submit="Apply" onSubmit={apply} onClose={close}>
          <RangeFields label={label} since={after} until={before} />
        </FormDialog>
      )}
    >
      {from && to ? `${from} – ${to}` : from ? `Since ${from}` : to ? `Before ${to}` : "Any time"}
    </DialogButton>
  );
}
