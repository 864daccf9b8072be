import type { Application } from "hookwright";
import { createContext, use } from "react";
import { Navigate, Outlet, useLocation, useNavigate, useParams } from "react-router";
import { change, useApi } from "../api/queries";
import type { Owner, Wire } from "../api/types";
import { EndpointList } from "../endpoints";
import {
  type Listed,
  OPERATIONS_VIEW,
  OwnerViewContext,
  ownerView,
  receives,
  useOwnerView,
} from "../session/owner-view";
import { type Permission, useMay } from "../session/permissions";
import { Activity } from "../ui/activity";
import { Copyable } from "../ui/copy";
import { ConfirmButton } from "../ui/dialog";
import { Card } from "../ui/page";
import { Loaded } from "../ui/states";
import { toast } from "../ui/toast";

export type OwnerRecord = Wire<Application>;

const Current = createContext<Listed | null>(null);

/** Gives the application, the source or the group that the address names. */
export const useOwner = <Kind extends Listed = OwnerRecord>(): Kind => use(Current) as Kind;

/** Loads the owner that the address names. A uid in the address is replaced by the id, which an edit cannot change. */
export function OwnerPages({ kind }: { kind: Owner["kind"] }) {
  const { ownerId = "" } = useParams();
  const { pathname, search } = useLocation();
  const result = useApi<Listed>(ownerView({ kind, id: ownerId }).api, { raw: ["schema"] });
  return (
    <Loaded result={result}>
      {(owner) => {
        const view = ownerView({ ...owner, kind });
        if (owner.id !== ownerId)
          return <Navigate replace to={[view.link, ...pathname.split("/").slice(3)].join("/") + search} />;
        return (
          <OwnerViewContext key={owner.id} value={view}>
            <Current value={owner}>
              <Outlet />
            </Current>
          </OwnerViewContext>
        );
      }}
    </Loaded>
  );
}

export function OperationsPages() {
  return (
    <OwnerViewContext value={OPERATIONS_VIEW}>
      <Outlet />
    </OwnerViewContext>
  );
}

export function OwnerIds() {
  const { id, uid } = useOwner();
  return (
    <div className="row">
      {uid && <Copyable text={uid} label="Copy the uid" />}
      <Copyable text={id} label="Copy the id" />
    </div>
  );
}

export function EndpointsWithActivity({ inGroup }: { inGroup?: boolean }) {
  const view = useOwnerView();
  return (
    <>
      <EndpointList inGroup={inGroup} />
      <Activity path={`${view.api}/series`} of={receives(view) ? "in" : "out"} />
    </>
  );
}

export function DeleteOwner(props: { noun: string; consequence: string; needs?: Permission }) {
  const { noun, consequence, needs = "erase" } = props;
  const { api, name, crumbs } = useOwnerView();
  const navigate = useNavigate();
  if (!useMay()(needs)) return null;
  const onConfirm = async (): Promise<void> => {
    await change("DELETE", api, undefined, { refresh: false });
    navigate(crumbs[0]?.to ?? "/");
    toast(`Deleted ${name}.`);
  };
  const body = `${name} is deleted for good. ${consequence}`;
  return (
    <Card
      title={`Delete this ${noun}`}
      description={consequence}
      actions={
        <ConfirmButton
          confirm={{
            title: `Delete this ${noun}?`,
            body,
            submit: "Delete for good",
            danger: true,
            typed: "delete",
            onConfirm,
          }}
        >
          Delete {noun}
        </ConfirmButton>
      }
    />
  );
}
