import { Boxes, Plus } from "lucide-react";
import { useNavigate } from "react-router";
import { change } from "../../api/queries";
import { useMay } from "../../session/permissions";
import type { ButtonProps } from "../../ui/button";
import { DialogButton, FormDialog } from "../../ui/dialog";
import { More } from "../../ui/form";
import { formatCount } from "../../ui/format";
import { PageHeader } from "../../ui/page";
import { Empty } from "../../ui/states";
import type { OwnerRecord } from "../owner";
import { LimitAndMetadata, NameFields, ownerBody } from "../owner-fields";
import { OwnerTable } from "../owner-table";

export function NewAppButton(props: ButtonProps) {
  const navigate = useNavigate();
  if (!useMay()("addOwner")) return null;
  const create = async (data: FormData): Promise<void> => {
    const { id } = await change<OwnerRecord>("POST", "/api/v1/app", ownerBody(data), { refresh: false });
    navigate(`/apps/${id}/endpoints`);
  };
  return (
    <DialogButton
      variant="primary"
      icon={Plus}
      {...props}
      dialog={(close) => (
        <FormDialog title="New application" submit="Create application" onSubmit={create} onClose={close}>
          <NameFields uid="customer-42" />
          <More title="Rate limit and metadata">
            <LimitAndMetadata />
          </More>
        </FormDialog>
      )}
    >
      New application
    </DialogButton>
  );
}

export function AppList() {
  return (
    <>
      <PageHeader
        title="Applications"
        description="One for each customer that you send webhooks to."
        actions={<NewAppButton />}
      />
      <OwnerTable<OwnerRecord>
        kind="app"
        label="Applications"
        path="/api/v1/app"
        columns={[
          {
            header: "Rate limit",
            narrow: true,
            align: "right",
            cell: ({ throttleRate }) =>
              throttleRate ? `${formatCount(throttleRate)}/s` : <span className="muted">None</span>,
          },
        ]}
        empty={
          <Empty icon={Boxes} title="No applications yet">
            An application holds a customer's endpoints. Publish an event to it, and each endpoint that subscribes gets
            a signed request, with retries.
          </Empty>
        }
      />
    </>
  );
}
