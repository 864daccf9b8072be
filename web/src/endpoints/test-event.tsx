import { Send } from "lucide-react";
import { useNavigate } from "react-router";
import { change, useApi } from "../api/queries";
import type { Page } from "../api/types";
import { type Message, messageLink } from "../messages/message";
import { useOwnerView } from "../session/owner-view";
import { DialogButton, FormDialog } from "../ui/dialog";
import { SelectField } from "../ui/form";
import { matchesType, useCatalogue } from "./catalogue";
import { type Endpoint, endpointApi } from "./endpoint";
import { kindOf } from "./kinds";

const PING = "svix.ping";
const RECENT = { query: { limit: 50, with_content: false } };

/** Lists the types that can be sent. An application's need not be in the catalogue. */
function useTestTypes({ eventTypes, kind }: Endpoint): { names: string[]; wanted?: string; loading: boolean } {
  const view = useOwnerView();
  const ofApp = view.kind === "app";
  const catalogue = useCatalogue(view.kind);
  const recent = useApi<Page<Message>>(ofApp ? `${view.api}/msg` : null, RECENT);
  const published = (recent.data?.data ?? []).filter(({ tags }) => !tags?.includes("hookwright.example"));
  const all = new Set([
    ...(catalogue.data ?? []).map(({ name }) => name),
    ...published.map(({ eventType }) => eventType),
    ...(ofApp ? (eventTypes ?? []).filter((pattern) => !pattern.endsWith("*")) : []),
  ]);
  all.delete(PING);
  const subscribed = [...all].filter((name) => eventTypes?.some((pattern) => matchesType(pattern, name)) ?? true);
  return {
    names: kindOf(kind).handled ? subscribed : [...all],
    wanted: subscribed[0],
    loading: catalogue.isLoading || recent.isLoading,
  };
}

function TestEvent({ endpoint, onClose }: { endpoint: Endpoint; onClose(): void }) {
  const view = useOwnerView();
  const ofApp = view.kind === "app";
  const navigate = useNavigate();
  const { names, wanted, loading } = useTestTypes(endpoint);

  async function send(data: FormData): Promise<void> {
    const envelope = data.get("envelope") ? data.get("envelope") === "true" : undefined;
    const path = `${endpointApi(view, endpoint.id)}/send-example`;
    const { id } = await change<Message>(
      "POST",
      path,
      { eventType: data.get("eventType"), envelope },
      { refresh: false },
    );
    await navigate(messageLink(view, id));
  }

  return (
    <FormDialog title="Send a test event" submit="Send" disposable disabled={loading} onSubmit={send} onClose={onClose}>
      <p>
        {ofApp
          ? "A real, signed message with example data goes to this endpoint alone, whatever it subscribes to."
          : "A made-up event, which is marked as a test, goes to this endpoint alone."}
      </p>
      <SelectField key={wanted} name="eventType" label="Event type" defaultValue={wanted ?? PING}>
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
        {ofApp && <option value={PING}>A plain ping ({PING})</option>}
      </SelectField>
      {ofApp && (
        <SelectField
          name="envelope"
          label="Shape"
          hint="An envelope has the id and type on top, and the rest under data."
        >
          <option value="">The same as real events</option>
          <option value="true">In an envelope</option>
          <option value="false">Without an envelope</option>
        </SelectField>
      )}
    </FormDialog>
  );
}

export function TestEventButton({ endpoint }: { endpoint: Endpoint }) {
  return (
    <DialogButton icon={Send} dialog={(close) => <TestEvent endpoint={endpoint} onClose={close} />}>
      Send test event
    </DialogButton>
  );
}
