import type { ReactNode } from "react";
import { Link } from "react-router";
import { useApi } from "../api/queries";
import type { Page } from "../api/types";
import { endpointApi, endpointLink } from "../endpoints/endpoint";
import { messageApi, messageLink } from "../messages/message";
import { type Listed, OPERATIONS_VIEW, type OwnerView, ownerName, ownerView, receives } from "../session/owner-view";
import { useMay } from "../session/permissions";
import { useSession } from "../session/session";
import { nounOf, PHRASES } from "./actions";
import { AUDIT, type Entry } from "./entry";

type Target = Entry["target"];

/** What the page is about, which its sentences need not repeat. The Audit page has neither. */
export interface Within {
  view?: OwnerView;
  endpointId?: string;
}

/** Gives what to call an actor that has no name, and how it acted. */
const ACTORS: Record<string, [nameless: string, means: string]> = {
  token: ["A token", "with a token"],
  person: ["Someone", "through single sign-on"],
  portal: ["A customer", "in the portal"],
  poller: ["A poller's reader", "with a polling token"],
  cli: ["Someone", "on the command line"],
  library: ["Your program", "through the library"],
};

/** A customer knows the operator's staff, and Hookwright itself, only as the sender. */
export function useActor({ kind, id, name }: Entry["actor"]): { name: string; means: string | undefined } {
  const session = useSession();
  const sender = session.branding.name ?? "The sender";
  if (kind === "system") return { name: session.kind === "portal" ? sender : "Hookwright", means: "automatically" };
  if (kind === "operator") return { name: sender, means: undefined };
  const [nameless, means] = ACTORS[kind] ?? [kind, undefined];
  if (kind === "portal") return { name: name ?? (session.kind === "portal" ? "Someone" : nameless), means };
  return { name: name ?? id ?? nameless, means };
}

/**
 * Links to a page once `probe` has shown that it still exists. A probe is never the endpoint or the source itself,
 * because that reply can hold a secret, and reading the log would then add to it.
 */
function Existing(props: { to: string; probe: string; byId?: boolean; allowed: boolean; children: ReactNode }) {
  const query = props.byId ? {} : { limit: 1 };
  const { isSuccess } = useApi(props.allowed ? props.probe : null, { query });
  const name = <bdi>{props.children}</bdi>;
  return isSuccess ? <Link to={props.to}>{name}</Link> : <strong>{name}</strong>;
}

function ownerOf({ app, source, group }: Target, within: Within): OwnerView {
  const id = app ?? source ?? group;
  const kind = app ? "app" : source ? "source" : "group";
  return within.view ?? (id ? ownerView({ kind, id }) : OPERATIONS_VIEW);
}

function OwnerName({ view, name }: { view: OwnerView; name: string | null }) {
  const may = useMay();
  const owner = useApi<Listed>(view.kind !== "source" && may("read") ? view.api : null);
  // The log itself has the name of a source, and of another owner that the user cannot read.
  const query = { [view.kind]: view.id, action: `${view.kind === "app" ? "application" : view.kind}.*`, limit: 1 };
  const asksLog = name === null && (view.kind === "source" || !may("read"));
  const logged = useApi<Page<Entry>>(asksLog ? AUDIT : null, { query }).data?.data[0]?.target.name;
  const label = name ?? (owner.data && ownerName(owner.data)) ?? logged ?? view.id;
  if (view.kind === "source")
    return (
      <Existing to={view.link} probe={`${view.api}/rejection`} allowed={may("readSources")}>
        {label}
      </Existing>
    );
  const shown = <bdi>{label}</bdi>;
  return owner.isSuccess ? <Link to={view.link}>{shown}</Link> : <strong>{shown}</strong>;
}

function TargetName({ target, within }: { target: Target; within: Within }) {
  const may = useMay();
  const { kind, id, name, endpoint } = target;
  const view = ownerOf(target, within);
  const allowed = may("readOwned", view) && (!receives(view) || view.portal || may("readSources"));
  const label = name ?? id;
  if (kind === "application" || kind === "source" || kind === "group")
    return within.view ? (
      `this ${kind}`
    ) : (
      <>
        the {kind} <OwnerName view={view} name={name} />
      </>
    );

  if (kind === "portal_link") {
    const owner = { ...target, kind: target.app ? "application" : "source", name: null };
    return (
      <>
        <TargetName target={owner} within={within} />
        {name && (
          <>
            {" "}
            (<bdi>{name}</bdi>)
          </>
        )}
      </>
    );
  }

  const endpointName = (text: string | null): ReactNode =>
    endpoint === within.endpointId ? (
      "this endpoint"
    ) : (
      <>
        the endpoint{" "}
        <Existing
          to={endpointLink(view, endpoint ?? "")}
          probe={`${endpointApi(view, endpoint ?? "")}/blocked`}
          allowed={allowed}
        >
          {text}
        </Existing>
      </>
    );
  let named: ReactNode = (
    <strong>
      <bdi>{label}</bdi>
    </strong>
  );
  if (id && kind === "message")
    named = (
      <Existing to={messageLink(view, id)} probe={`${messageApi(view, id)}/endpoint`} allowed={allowed}>
        {id}
      </Existing>
    );
  if (label && kind === "event_type") {
    const path = encodeURIComponent(label);
    named = (
      <Existing byId to={`/event-types/${path}`} probe={`/api/v1/event-type/${path}`} allowed={may("read")}>
        {label}
      </Existing>
    );
  }
  if (kind === "token" && may("manageTokens"))
    named = (
      <Link to="/tokens">
        <bdi>{label}</bdi>
      </Link>
    );

  const isEndpoint = kind === "endpoint" && !!endpoint;
  return (
    <>
      {isEndpoint ? (
        endpointName(label)
      ) : kind === "message" && !id ? (
        "several messages"
      ) : (
        <>
          the {nounOf(kind)}
          {kind === "session" && name && " of"}
          {label && <> {named}</>}
        </>
      )}
      {!isEndpoint && endpoint && (
        <>
          {" "}
          {kind === "message" ? "to" : "for"} {endpointName(endpoint)}
        </>
      )}
      {!within.view && view.kind !== "operations" && (
        <>
          {" "}
          of {receives(view) && `the ${view.kind} `}
          <OwnerName view={view} name={null} />
        </>
      )}
    </>
  );
}

/** Says what was done, and to what. An action that this build does not know is shown under its own name. */
export function Deed({ entry: { action, target }, within }: { entry: Entry; within: Within }) {
  const known = Object.hasOwn(PHRASES, action);
  const [before, after] = (known ? (PHRASES[action] as string) : " to {}").split("{}");
  return (
    <>
      {!known && (
        <>
          did <code>{action}</code>
        </>
      )}
      {before}
      {after !== undefined && <TargetName target={target} within={within} />}
      {after}
    </>
  );
}
