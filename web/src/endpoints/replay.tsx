import { History } from "lucide-react";
import { useState } from "react";
import { change } from "../api/queries";
import type { Task } from "../api/types";
import { RangeFields, rangeOf } from "../messages/filters";
import { useOwnerView } from "../session/owner-view";
import { DialogButton, FormDialog } from "../ui/dialog";
import { More, SelectField, TextField } from "../ui/form";
import { numberOf, textOf } from "../ui/form-values";
import { Notice } from "../ui/page";
import { type Endpoint, endpointApi } from "./endpoint";
import { TypePicker, typesOf } from "./type-picker";

const DAY_MS = 86_400_000;

const MODES = [
  ["recover", "Failed messages", "One more attempt for each that has failed for good."],
  ["replay-missing", "Missing messages", "Those that it was never sent, as when it was disabled."],
  ["bulk-replay", "All messages", "One more attempt for each, even if it was delivered."],
] as const;

interface Props {
  endpoint: Endpoint;
  /** Says whose messages are sent, where the page does not make that plain. */
  scope?: string;
  onStart(taskId: string): void;
}

function Replay({ endpoint, scope, onStart, onClose }: Props & { onClose(): void }) {
  const view = useOwnerView();
  const [mode, setMode] = useState<(typeof MODES)[number][0]>("recover");

  async function start(data: FormData): Promise<void> {
    const body = {
      ...rangeOf(data),
      eventTypes: typesOf(data),
      channel: textOf(data, "channel"),
      tag: textOf(data, "tag"),
      status: numberOf(data, "status"),
      statusCodeClass: numberOf(data, "statusCodeClass"),
    };
    const given = Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null));
    onStart((await change<Task>("POST", `${endpointApi(view, endpoint.id)}/${mode}`, given)).id);
  }

  return (
    <FormDialog title="Replay messages" submit="Start replay" onSubmit={start} onClose={onClose}>
      {scope && <Notice>{scope}</Notice>}
      <fieldset className="choices" aria-label="What to send">
        {MODES.map(([value, label, hint]) => (
          <label key={value}>
            <input type="radio" name="mode" checked={mode === value} onChange={() => setMode(value)} />
            <strong>{label}</strong>
            <span className="muted small-text">{hint}</span>
          </label>
        ))}
      </fieldset>
      {mode === "bulk-replay" && (
        <Notice tone="warn">The endpoint gets messages that it already has, under the same ids.</Notice>
      )}
      <RangeFields required since={Date.now() - DAY_MS} />
      <More title="Only some of them">
        <TypePicker hint="Names, or patterns such as invoice.*" />
        {mode !== "replay-missing" && (
          <SelectField name="statusCodeClass" label="Latest response">
            <option value="">Any</option>
            <option value="0">No answer</option>
            {[2, 3, 4, 5].map((digit) => (
              <option key={digit} value={100 * digit}>
                {digit}xx
              </option>
            ))}
          </SelectField>
        )}
        {mode === "bulk-replay" && (
          <SelectField name="status" label="Status">
            <option value="">Delivered or failed</option>
            <option value="0">Delivered</option>
            <option value="2">Failed</option>
            <option value="3">Retrying: try now</option>
            <option value="1">Pending: try now</option>
            <option value="4">Cancelled</option>
          </SelectField>
        )}
        {view.kind === "app" && (
          <div className="columns">
            <TextField name="channel" label="Channel" optional />
            <TextField name="tag" label="Tag" optional />
          </div>
        )}
      </More>
    </FormDialog>
  );
}

export function ReplayButton({ small, ...props }: Props & { small?: boolean }) {
  return (
    <DialogButton small={small} icon={History} dialog={(close) => <Replay {...props} onClose={close} />}>
      Replay
    </DialogButton>
  );
}
