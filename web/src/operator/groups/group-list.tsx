import { Layers, Plus } from "lucide-react";
import { useNavigate } from "react-router";
import { invalid } from "../../api/client";
import { change } from "../../api/queries";
import { groupView } from "../../session/owner-view";
import { useMay } from "../../session/permissions";
import { DialogButton, FormDialog } from "../../ui/dialog";
import { TextField } from "../../ui/form";
import { textOf } from "../../ui/form-values";
import { PageHeader } from "../../ui/page";
import { Empty } from "../../ui/states";
import { OwnerTable } from "../owner-table";
import { GROUPS, type Group } from "./group";

function NewGroupButton() {
  const navigate = useNavigate();
  if (!useMay()("addOwner")) return null;
  const create = async (data: FormData): Promise<void> => {
    const uid = textOf(data, "group") ?? "";
    // The uid goes in the path, where nothing, or dots alone, would name another route.
    if (/^\.{0,2}$/.test(uid)) throw invalid("group", "must have a letter or a digit");
    const { id } = await change<Group>("PUT", groupView(uid).api, {}, { refresh: false });
    navigate(`/groups/${id}/endpoints`);
  };
  return (
    <DialogButton
      variant="primary"
      icon={Plus}
      dialog={(close) => (
        <FormDialog title="New group" submit="Create group" onSubmit={create} onClose={close}>
          <TextField
            name="group"
            label="Uid"
            required
            mono
            placeholder="shops"
            hint="Sources and handlers name the group by this. It cannot be changed."
          />
        </FormDialog>
      )}
    >
      New group
    </DialogButton>
  );
}

export function GroupList() {
  return (
    <>
      <PageHeader
        title="Groups"
        description="Sources that share their handlers and endpoints."
        actions={<NewGroupButton />}
      />
      <OwnerTable<Group>
        kind="group"
        label="Groups"
        path={GROUPS}
        columns={[]}
        empty={
          <Empty icon={Layers} title="No groups yet">
            If each of your customers connects a shop or an account, put their sources in one group. Its endpoints get
            the events of them all, and of those that are added later.
          </Empty>
        }
      />
    </>
  );
}
