import { useState } from "react";
import { call } from "../../api/client";
import { change } from "../../api/queries";
import { CodeField } from "../../ui/code-field";
import { FormDialog } from "../../ui/dialog";
import { TextField } from "../../ui/form";
import { jsonOf, textOf } from "../../ui/form-values";
import { toast } from "../../ui/toast";
import { apiOf, documentedSchema, type EventType } from "./event-type";
import { EXAMPLE_HINT, splitExample } from "./example";

const FIRST_SCHEMA = { type: "object", required: [], properties: {} };
const DOWNGRADE = "function downgrade(data) {\n  return data;\n}";

/** Corrects the version at `index`, or adds one if that is past the end. */
export function VersionDialog(props: { type: EventType; index: number; onClose(): void }) {
  // The props are kept as they were when the dialog opened, because adding a version makes the list longer.
  const [{ type, index }] = useState(props);
  const [current, previous] = [type.versions[index], type.versions[index - 1]];
  const initial = splitExample((current ?? previous)?.schema ?? documentedSchema(type) ?? FIRST_SCHEMA);
  const at = (field: string): string => `versions.${index}.${field}`;

  const save = async (data: FormData): Promise<void> => {
    const written = {
      version: current?.version ?? textOf(data, at("version")),
      schema: jsonOf(data, at("schema")),
      example: jsonOf(data, at("example")),
      downgrade: textOf(data, at("downgrade")),
    };
    // The list is read again, because the API takes it whole and an old copy would undo someone else's correction.
    const { versions } = await call<EventType>("GET", apiOf(type.name));
    const list: object[] = versions;
    await change("PATCH", apiOf(type.name), {
      versions: list.toSpliced(current ? index : list.length, 1, written),
      expected: { versions: current ? list.with(index, current) : list },
    });
    toast(current ? "Saved." : `Added version ${written.version}.`);
  };

  return (
    <FormDialog
      wide
      title={current ? `Correct version ${current.version}` : "Add a version"}
      submit={current ? "Save changes" : "Add version"}
      onSubmit={save}
      onClose={props.onClose}
    >
      {!current && (
        <TextField
          name={at("version")}
          label="Version"
          required
          mono
          defaultValue={new Date().toISOString().slice(0, 10)}
          hint="YYYY-MM or YYYY-MM-DD. A version can be retired, but never removed."
        />
      )}
      <CodeField
        name={at("schema")}
        label="JSON Schema"
        required
        language="json"
        rows={10}
        defaultValue={initial.schema}
        hint="From the very next publish, data in this version that breaks it is refused."
      />
      <CodeField
        name={at("example")}
        label="Example"
        optional
        language="json"
        rows={4}
        defaultValue={initial.example}
        hint={`It must fit the schema. ${EXAMPLE_HINT}`}
      />
      {previous && (
        <CodeField
          name={at("downgrade")}
          label={`Downgrade to ${previous.version}`}
          required
          language="javascript"
          rows={6}
          defaultValue={current?.downgrade ?? DOWNGRADE}
          hint="JavaScript that takes this version's data, and returns the previous version's."
        />
      )}
    </FormDialog>
  );
}
