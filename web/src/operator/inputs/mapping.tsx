import { useState } from "react";
import { invalid } from "../../api/client";
import { SelectField, TextField } from "../../ui/form";
import { textOf } from "../../ui/form-values";
import type { Input } from "./input";

// A mapping says where a bare payload's application, type and event id come from.

const PARTS = [
  { name: "app", label: "Application", example: "acme" },
  { name: "type", label: "Event type", example: "order.paid" },
  { name: "eventId", label: "Event id", example: null },
] as const;

type Place = Input["app"];
type Origin = "fixed" | "header" | "pointer";

function partsOf(place: NonNullable<Place>): [Origin, string] {
  if (typeof place === "string") return ["fixed", place];
  return "header" in place ? ["header", place.header] : ["pointer", place.pointer];
}

const originOf = (name: string): string => `${name}:origin`;

function PlaceFields({ part: { name, label, example }, place }: { part: (typeof PARTS)[number]; place: Place }) {
  const [initial, text] = place ? partsOf(place) : [example ? "fixed" : "", ""];
  const [origin, setOrigin] = useState<string>(initial);
  const [what, placeholder] =
    origin === "header" ? [" header", "x-name"] : origin === "pointer" ? [" pointer", "/name"] : ["", example];
  return (
    <div className="columns">
      <SelectField
        name={originOf(name)}
        label={`${label} comes from`}
        value={origin}
        onChange={(event) => setOrigin(event.target.value)}
      >
        {example ? <option value="fixed">A fixed value</option> : <option value="">Nowhere</option>}
        <option value="header">A header or attribute</option>
        <option value="pointer">The payload, by a JSON Pointer</option>
      </SelectField>
      {origin && (
        <TextField name={name} label={label + what} mono required placeholder={placeholder ?? ""} defaultValue={text} />
      )}
    </div>
  );
}

export function MappingFields({ input }: { input: Input | undefined }) {
  const [form, setForm] = useState(input?.app ? "bare" : "publish");
  return (
    <>
      <SelectField name="form" label="Each record is" value={form} onChange={(event) => setForm(event.target.value)}>
        <option value="publish">The JSON of a publish, with an app member</option>
        <option value="bare">A bare payload</option>
      </SelectField>
      {form === "bare" &&
        PARTS.map((part) => <PlaceFields key={part.name} part={part} place={input?.[part.name] ?? null} />)}
    </>
  );
}

function placeOf(data: FormData, name: string): Place {
  const [origin, text] = [textOf(data, originOf(name)), textOf(data, name) ?? ""];
  if (origin === null) return null;
  if (origin === "pointer" && !text.startsWith("/")) throw invalid(name, "must be a JSON Pointer, such as /data/id");
  return origin === "fixed" ? text : origin === "header" ? { header: text } : { pointer: text };
}

export const mappingOf = (data: FormData): Record<string, Place> =>
  Object.fromEntries(PARTS.map(({ name }) => [name, placeOf(data, name)]));

/** Says how an input reads its records, as the entries of a `Facts`. */
export function mappingFacts(input: Input) {
  const places = PARTS.map(({ name, label }) => {
    const place = input[name];
    if (!place) return null;
    const [origin, text] = partsOf(place);
    const words = { fixed: "", header: "From the header ", pointer: "From the payload, at " }[origin];
    return [
      label,
      <span key={name}>
        {words}
        <code>{text}</code>
      </span>,
    ] as const;
  });
  return [["Each record", input.app ? "A bare payload" : "The JSON of a publish"] as const, ...places];
}
