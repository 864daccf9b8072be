import { createContext, use } from "react";
import type { Owner, Whoami } from "../api/types";
import type { Crumb } from "../ui/page";

/** An owner view says whose endpoints and messages a page shows. */
export interface OwnerView {
  kind: "app" | "source" | "group" | "operations";
  id: string;
  name: string;
  /** Whether the page is a customer's, in the portal. */
  portal: boolean;
  /** The owner's path in the API, such as `/api/v1/app/app_1`, to which `/endpoint` or `/msg` is added. */
  api: string;
  /**
   * The owner's page, such as `/apps/app_1`, or "" in the portal. `/endpoints/<id>` or `/messages/<id>` is added to it.
   */
  link: string;
  /** The breadcrumbs down to the owner, for the header of a page below it. */
  crumbs: Crumb[];
}

export const OwnerViewContext = createContext<OwnerView | null>(null);

export function useOwnerView(): OwnerView {
  const view = use(OwnerViewContext);
  if (!view) throw new Error("useOwnerView needs an OwnerViewContext above it.");
  return view;
}

const KINDS = {
  app: { api: "/api/v1/app", link: "/apps", label: "Applications" },
  source: { api: "/ingest/api/v1/source", link: "/sources", label: "Sources" },
  group: { api: "/ingest/api/v1/group", link: "/groups", label: "Groups" },
};

export const OPERATIONS_VIEW: OwnerView = {
  kind: "operations",
  id: "",
  name: "Operational webhooks",
  portal: false,
  api: "/api/v1/operational-webhook",
  link: "/operational",
  crumbs: [{ label: "Operational webhooks", to: "/operational" }],
};

/** An owner as the API gives it. A group has no name, and goes by its uid. */
export type Listed = Pick<Owner, "id"> & Partial<Pick<Owner, "name" | "uid">>;

export const ownerName = ({ id, name, uid }: Listed): string => name ?? uid ?? id;

/** Makes the view in which the operator sees an application, a source or a group. */
export function ownerView(owner: Listed & Pick<Owner, "kind">): OwnerView {
  const [{ kind, id }, name] = [owner, ownerName(owner)];
  const base = KINDS[kind];
  const link = `${base.link}/${encodeURIComponent(id)}`;
  const crumbs = [
    { label: base.label, to: base.link },
    { label: name, to: link },
  ];
  return { kind, id, name, portal: false, api: `${base.api}/${encodeURIComponent(id)}`, link, crumbs };
}

/** Makes the view of the group that a source names. Its uid stands for its id, in the API and in the address. */
export const groupView = (uid: string): OwnerView => ownerView({ kind: "group", id: uid });

/** Says whether the owner's messages are what providers have sent. */
export const receives = ({ kind }: Pick<OwnerView, "kind">): boolean => kind === "source" || kind === "group";

/** Makes the view of a portal token, or gives null for any other token. */
export function portalView({ app, source }: Whoami): OwnerView | null {
  const owner = app ?? source;
  if (!owner) return null;
  return {
    ...ownerView({ ...owner, kind: app ? "app" : "source" }),
    portal: true,
    link: "",
    crumbs: [],
  };
}
