import type { ImportedTypes } from "hookwright";
import { useState } from "react";
import { call } from "../../api/client";
import { change } from "../../api/queries";
import { FormDialog } from "../../ui/dialog";
import { CheckField, TextArea, TextField } from "../../ui/form";
import { plural } from "../../ui/format";
import { Notice } from "../../ui/page";
import { toast } from "../../ui/toast";
import { EVENT_TYPES } from "./event-type";

const PATH = `${EVENT_TYPES}/import/openapi`;
const MAX_NAMES = 30;

type Outcome = Omit<ImportedTypes, "toModify">;

const names = (all: string[]): string =>
  all.slice(0, MAX_NAMES).join(", ") + (all.length > MAX_NAMES ? ` and ${all.length - MAX_NAMES} more` : "");

/** The first submit is a dry run. The second imports, unless something has been changed between them. */
export function ImportDialog({ onClose }: { onClose(): void }) {
  const [input, setInput] = useState({ specRaw: "", replaceAll: false, enforce: false });
  const [tried, setTried] = useState<{ input: typeof input; outcome: Outcome }>();
  const preview = tried?.input === input ? tried.outcome : undefined;

  const submit = async (): Promise<boolean> => {
    if (!preview) {
      const { data } = await call<{ data: Outcome }>("POST", PATH, { body: { ...input, dryRun: true } });
      setTried({ input, outcome: data });
      return false;
    }
    const { data } = await change<{ data: Outcome }>("POST", PATH, input);
    toast(`Imported ${plural(data.modified.length, "event type")}.`);
    return true;
  };
  const read = async (file: File | undefined): Promise<void> => {
    const specRaw = await file?.text();
    if (specRaw !== undefined) setInput((last) => ({ ...last, specRaw }));
  };

  return (
    <FormDialog
      wide
      title="Import from OpenAPI"
      submit={preview ? "Import" : "Preview"}
      onSubmit={submit}
      onClose={onClose}
    >
      <TextField
        name="file"
        label="File"
        type="file"
        accept=".json,.yaml,.yml"
        onChange={(event) => read(event.target.files?.[0])}
      />
      <TextArea
        name="specRaw"
        label="Or paste the document"
        required
        mono
        rows={8}
        value={input.specRaw}
        onChange={(event) => setInput({ ...input, specRaw: event.target.value })}
        hint="JSON or YAML. Each entry under webhooks or x-webhooks becomes an event type. Existing versions are left alone."
      />
      <CheckField
        name="enforce"
        label="Enforce the schemas"
        hint="A type with no version gets its schema as the first. A publish that breaks it is then refused."
        checked={input.enforce}
        onChange={(event) => setInput({ ...input, enforce: event.target.checked })}
      />
      <CheckField
        name="replaceAll"
        label="Archive every type that is not in the document"
        checked={input.replaceAll}
        onChange={(event) => setInput({ ...input, replaceAll: event.target.checked })}
      />
      <div role="status" className="stack tight">
        {preview && (
          <Notice>
            This creates or changes {plural(preview.modified.length, "type")}: {names(preview.modified)}
          </Notice>
        )}
        {!!preview?.archived.length && (
          <Notice tone="warn">
            It archives {plural(preview.archived.length, "type")}: {names(preview.archived)}
          </Notice>
        )}
      </div>
    </FormDialog>
  );
}
