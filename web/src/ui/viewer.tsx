import { type ReactNode, useMemo, useState } from "react";
import { isJson } from "../../../src/domain/json/json-text";
import { indent, tokensOf } from "../api/json";
import { Segmented } from "./button";
import { CopyButton } from "./copy";
import { formatBytes } from "./format";

/** A longer text is not coloured, because an element for each token would make the page slow. */
const MAX_COLOURED_CHARS = 60_000;

function colour(text: string): ReactNode {
  if (text.length > MAX_COLOURED_CHARS) return text;
  const nodes: ReactNode[] = [];
  let at = 0;
  for (const { kind, start, end } of tokensOf(text)) {
    if (kind === "mark") continue;
    nodes.push(
      text.slice(at, start),
      <span key={start} className={`json-${text[end] === ":" ? "name" : kind}`}>
        {text.slice(start, end)}
      </span>,
    );
    at = end;
  }
  return [...nodes, text.slice(at)];
}

/**
 * Shows any text as text. JSON is indented without being parsed into values, so no digit changes, and the copy is always
 * of the text as given. `exact` adds its size and a switch to see it untouched.
 */
export function Viewer(props: { text: string; label: string; exact?: boolean; actions?: ReactNode }) {
  const { text, label, exact, actions } = props;
  const [view, setView] = useState<"formatted" | "exact">("formatted");
  const json = useMemo(() => isJson(text), [text]);
  const shown = useMemo(() => (json ? colour(view === "exact" ? text : indent(text)) : text), [json, text, view]);
  const views = [
    ["formatted", "Formatted"],
    ["exact", "Exact"],
  ] as const;
  return (
    <figure className="viewer">
      <figcaption>
        <span>
          {label}
          {exact && <span className="muted"> · {formatBytes(new Blob([text]).size)}</span>}
        </span>
        {actions}
        {exact && json && <Segmented label={`${label} view`} value={view} options={views} onChange={setView} />}
        <CopyButton text={text} label={`Copy ${label}`} />
      </figcaption>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <pre tabIndex={0}>{text === "" ? <span className="muted">Empty</span> : shown}</pre>
    </figure>
  );
}
