import { Plus, X } from "lucide-react";
import { useRef, useState } from "react";
import { useOwnerView } from "../session/owner-view";
import { Badge } from "../ui/badge";
import { Button } from "../ui/button";
import { Field } from "../ui/form";
import { type CatalogueEntry, matchesType, useCatalogue } from "./catalogue";
import { TypeWarning } from "./type-warning";

const MAX_SHOWN = 200;

/** Groups the types under the patterns that match their whole families, such as `invoice.*`. */
function families(entries: CatalogueEntry[]): [pattern: string, entries: CatalogueEntry[]][] {
  const found = new Map<string, CatalogueEntry[]>();
  for (const entry of entries) {
    const pattern = entry.name.includes(".") ? `${entry.name.split(".")[0]}.*` : "";
    found.set(pattern, [...(found.get(pattern) ?? []), entry]);
  }
  return [...found];
}

/** The form gets one `eventTypes` entry for each type or pattern, and none if all are wanted. Typed text counts too. */
export function TypePicker({
  initial,
  disabled,
  hint,
}: {
  initial?: string[] | null;
  disabled?: boolean;
  hint?: string;
}) {
  const { kind } = useOwnerView();
  const catalogue = useCatalogue(kind);
  const input = useRef<HTMLInputElement>(null);
  const [chosen, setChosen] = useState(initial ?? []);
  const [text, setText] = useState("");
  // Text by which the user has found a box to tick was a search, and is not a type.
  const [wasSearch, setWasSearch] = useState(false);
  const typed = text.trim();
  const typedTypes = typed.split(/\s*,\s*/).filter(Boolean);
  const all = [...new Set([...chosen, ...(wasSearch ? [] : typedTypes)])];
  const entries = catalogue.data ?? [];
  const found = entries.filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase().replace(/\*$/, "")));

  const remove = (pattern: string): void => setChosen(chosen.filter((other) => other !== pattern));
  const add = (pattern: string): void =>
    setChosen((last) => [...last.filter((old) => !matchesType(pattern, old)), pattern]);
  const addTyped = (): void => {
    typedTypes.forEach(add);
    setText("");
    input.current?.focus();
  };
  const box = (name: string) => {
    const covered = chosen.some((pattern) => pattern !== name && matchesType(pattern, name));
    const checked = covered || chosen.includes(name);
    const toggle = (): void => {
      (checked ? remove : add)(name);
      setWasSearch(true);
    };
    return <input type="checkbox" checked={checked} disabled={covered} onChange={toggle} />;
  };

  return (
    <Field
      name="eventTypes"
      label="Event types"
      hint={hint ?? "A pattern such as invoice.* also takes types that are added later."}
    >
      {({ name, ...wiring }) => (
        <fieldset className="type-picker" disabled={disabled}>
          <div className="row">
            <input
              {...wiring}
              ref={input}
              value={text}
              spellCheck={false}
              placeholder={entries.length ? "Search, or type a pattern" : "Type a name or a pattern"}
              onChange={(event) => {
                setText(event.target.value);
                setWasSearch(false);
              }}
              onKeyDown={(event) => {
                if (event.key !== "Enter") return;
                event.preventDefault();
                // Half a name is only a search, because as a subscription it would match nothing.
                if (found.length === 0 || typed.endsWith("*") || found.some(({ name }) => name === typed)) addTyped();
              }}
            />
            <Button icon={Plus} disabled={!typed} onClick={addTyped}>
              Add
            </Button>
          </div>
          {all.map((pattern) => (
            <input key={pattern} type="hidden" name={name} value={pattern} />
          ))}
          <TypeWarning kind={kind} types={all} />
          {catalogue.error && <p className="field-error">The catalogue could not be loaded. Type the names.</p>}
          {found.length > 0 && !disabled && (
            <div className="type-options">
              {families(found.slice(0, MAX_SHOWN)).map(([pattern, members]) => (
                <div key={pattern}>
                  {pattern && (
                    // biome-ignore lint/a11y/noLabelWithoutControl: box() is the control
                    <label className="family">
                      {box(pattern)}
                      <code>{pattern}</code>
                    </label>
                  )}
                  {members.map(({ name, description, deprecated }) => (
                    // biome-ignore lint/a11y/noLabelWithoutControl: box() is the control
                    <label key={name}>
                      {box(name)}
                      <code>{name}</code>
                      {deprecated && <Badge tone="warn">Deprecated</Badge>}
                      <span className="muted truncate">{description}</span>
                    </label>
                  ))}
                </div>
              ))}
              {found.length > MAX_SHOWN && <p className="muted">Search to see the other {found.length - MAX_SHOWN}.</p>}
            </div>
          )}
          <div className="chips">
            {all.length === 0 && <span className="muted small-text">None is chosen, so every type is included.</span>}
            {chosen.map((pattern) => (
              <code key={pattern}>
                {pattern}
                <button
                  type="button"
                  aria-label={`Remove ${pattern}`}
                  onClick={() => [remove(pattern), input.current?.focus()]}
                >
                  <X />
                </button>
              </code>
            ))}
            {all.length > chosen.length && (
              <span className="muted small-text">What you have typed is included too.</span>
            )}
          </div>
        </fieldset>
      )}
    </Field>
  );
}

export function typesOf(data: FormData): string[] | null {
  const types = data.getAll("eventTypes").map(String);
  return types.length > 0 ? types : null;
}
