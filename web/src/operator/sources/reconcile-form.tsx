import { change } from "../../api/queries";
import { Editing } from "../../edits/editing";
import { useOwnerView } from "../../session/owner-view";
import { useMay } from "../../session/permissions";
import { ConfirmButton, DialogButton, FormDialog } from "../../ui/dialog";
import { TextField } from "../../ui/form";
import { listOf, numberOf, textOf } from "../../ui/form-values";
import { toast } from "../../ui/toast";
import { useOwner } from "../owner";
import type { Source } from "./source";
import { useSourceEditor } from "./source-editor";

export const canReconcile = ({ scheme }: Source): boolean => scheme === "stripe" || scheme === "github";

function reconcileOf(data: FormData): Source["reconcile"] {
  const text = (name: string) => textOf(data, `reconcile.${name}`) ?? undefined;
  return {
    every: text("every"),
    types: listOf(data, "reconcile.types") ?? undefined,
    accounts: text("accounts") === "all" ? "all" : (listOf(data, "reconcile.accounts") ?? undefined),
    repository: text("repository"),
    organization: text("organization"),
    hookId: numberOf(data, "reconcile.hookId") ?? undefined,
    baseUrl: text("baseUrl"),
  };
}

function ReconcileDialog({ onClose }: { onClose(): void }) {
  const editor = useSourceEditor();
  const { scheme, reconciles, reconcile } = editor.record;
  const at = (name: keyof NonNullable<typeof reconcile>) => ({
    name: `reconcile.${name}`,
    mono: true,
    defaultValue: [reconcile?.[name] ?? []].flat().join(", "),
  });
  const save = async (data: FormData): Promise<void> => {
    await editor.save(data, {
      config: { apiKey: textOf(data, "config.apiKey") ?? undefined },
      reconcile: reconcileOf(data),
    });
    toast("Reconciliation is on.");
  };
  return (
    <FormDialog title="Reconciliation" submit="Save" onSubmit={save} onClose={onClose}>
      <Editing editor={editor}>
        <TextField
          name="config.apiKey"
          label="API key"
          type="password"
          mono
          required={!reconciles}
          placeholder={reconciles ? "Unchanged" : undefined}
          hint={
            scheme === "stripe" ? "A restricted key that may read events." : "A token that may read and write webhooks."
          }
        />
        {scheme === "stripe" ? (
          <>
            <TextField
              {...at("types")}
              label="Event types"
              optional
              placeholder="invoice.*, charge.refunded"
              hint="Those that your Stripe endpoint subscribes to. If this is empty, every other type counts as missed."
            />
            <TextField
              {...at("accounts")}
              label="Connected accounts"
              optional
              hint="For a Connect endpoint: their ids, or all."
            />
          </>
        ) : (
          <>
            <div className="columns">
              <TextField {...at("repository")} label="Repository" placeholder="owner/name" />
              <TextField {...at("organization")} label="Or organization" />
            </div>
            <TextField
              {...at("hookId")}
              label="Webhook's id"
              required
              hint="The number in the address of its settings."
            />
          </>
        )}
        <div className="columns">
          <TextField {...at("every")} label="Run every" optional placeholder="15m" />
          <TextField {...at("baseUrl")} label="API's address" optional placeholder="The provider's" />
        </div>
      </Editing>
    </FormDialog>
  );
}

export function ReconcileButtons() {
  const { api } = useOwnerView();
  const source = useOwner<Source>();
  if (!useMay()("editSourceSecrets") || !canReconcile(source)) return null;
  const turnOff = {
    title: "Turn reconciliation off?",
    body: "The API key and these settings are deleted. Missed webhooks are no longer looked for.",
    submit: "Turn off",
    danger: true,
    onConfirm: () => change("PATCH", api, { config: { apiKey: null } }),
  };
  return (
    <>
      {source.reconciles && <ConfirmButton confirm={turnOff}>Turn off</ConfirmButton>}
      <DialogButton dialog={(close) => <ReconcileDialog onClose={close} />}>
        {source.reconciles ? "Edit" : "Turn on"}
      </DialogButton>
    </>
  );
}
