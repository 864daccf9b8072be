import { Send } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { change } from "../../api/queries";
import { TypeWarning } from "../../endpoints/type-warning";
import { useOwnerView } from "../../session/owner-view";
import { DialogButton, FormDialog } from "../../ui/dialog";
import { TextArea, TextField } from "../../ui/form";
import { jsonOf, textOf } from "../../ui/form-values";

function TypeFields() {
  const [type, setType] = useState("");
  return (
    <>
      <div className="columns">
        <TextField
          name="eventType"
          label="Event type"
          required
          mono
          placeholder="invoice.paid"
          onChange={(event) => setType(event.target.value.trim())}
        />
        <TextField name="apiVersion" label="Version" optional mono placeholder="The type's first" />
      </div>
      <TypeWarning kind="app" types={[type]} />
    </>
  );
}

export function PublishButton() {
  const { api, link, name } = useOwnerView();
  const navigate = useNavigate();
  const publish = async (data: FormData): Promise<void> => {
    const body = {
      eventType: textOf(data, "eventType"),
      apiVersion: textOf(data, "apiVersion") ?? undefined,
      payload: jsonOf(data, "payload"),
    };
    const { id } = await change<{ id: string }>("POST", `${api}/msg`, body, { refresh: false });
    navigate(`${link}/messages/${id}`);
  };
  return (
    <DialogButton
      icon={Send}
      dialog={(close) => (
        <FormDialog title="Publish an event" submit="Publish" onSubmit={publish} onClose={close}>
          <p>This is a real event. Every endpoint of {name} that subscribes to its type gets it.</p>
          <TypeFields />
          <TextArea
            name="payload"
            label="Payload"
            required
            mono
            rows={8}
            placeholder={'{"id": "in_1", "amount": 19900}'}
          />
        </FormDialog>
      )}
    >
      Publish an event
    </DialogButton>
  );
}
