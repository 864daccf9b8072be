// The pages use these rules only to leave out what would be refused. The server enforces its own.
import type { Scope } from "hookwright";
import { use } from "react";
import type { Capability, Whoami } from "../api/types";
import { type OwnerView, OwnerViewContext } from "./owner-view";
import { useSession } from "./session";

interface Rule {
  /** The operator's token or role needs each of these. */
  scopes: Scope[];
  /** A customer's link needs this. Without it, no customer has the permission. */
  capability?: Capability;
  /** A token that is limited to some applications never has the permission. */
  everyApp?: true;
  /** The route is below an owner's path, where for operational webhooks `admin` stands in for the everyday scopes. */
  owned?: true;
}

const RULES = {
  read: { scopes: ["read"], capability: "ViewBase" },
  readOwned: { scopes: ["read"], capability: "ViewBase", owned: true },
  readSources: { scopes: ["read"], everyApp: true },
  readOutbox: { scopes: ["read"], everyApp: true },
  readInputs: { scopes: ["read"], everyApp: true },
  readAudit: { scopes: ["audit"], capability: "ViewBase" },
  seePayloads: { scopes: ["payloads"], capability: "ViewBase" },
  /** This covers the values of headers, and the tokens in a URL. */
  seeCredentials: { scopes: ["secrets"], capability: "ManageEndpoint" },
  seeSecret: { scopes: ["secrets"], capability: "ViewEndpointSecret" },
  seePollingToken: { scopes: ["secrets", "payloads"], capability: "ViewEndpointSecret" },
  seeScript: { scopes: ["secrets"], capability: "ManageTransformations" },
  seeIngestUrl: { scopes: ["secrets"] },

  editEndpoint: { scopes: ["write"], capability: "ManageEndpoint", owned: true },
  editAuthentication: { scopes: ["write", "secrets"], capability: "ManageEndpoint", owned: true },
  rotateSecret: { scopes: ["secrets"], capability: "ManageEndpointSecret" },
  editScript: { scopes: ["write", "secrets"], capability: "ManageTransformations", owned: true },
  tryScript: { scopes: ["payloads"], capability: "ManageTransformations" },
  replay: { scopes: ["replay"], capability: "CreateAttempts", owned: true },
  stopReplay: { scopes: ["replay"], capability: "CreateAttempts" },
  stopErasure: { scopes: ["replay", "erase"] },
  publish: { scopes: ["publish"] },
  erase: { scopes: ["erase"] },
  makePortalLink: { scopes: ["portal", "read"] },
  endPortalLinks: { scopes: ["portal"] },

  dismiss: { scopes: ["write"] },
  addOwner: { scopes: ["write"], everyApp: true },
  editOwner: { scopes: ["write"] },
  changeUid: { scopes: ["write"], everyApp: true },
  editSourceSecrets: { scopes: ["write", "secrets"], everyApp: true },
  editEventTypes: { scopes: ["write"], everyApp: true },
  deleteEventType: { scopes: ["write", "erase"], everyApp: true },
  retryOutbox: { scopes: ["replay"], everyApp: true },
  editInput: { scopes: ["admin"], everyApp: true },
  manageTokens: { scopes: ["admin"] },
  manageInstance: { scopes: ["admin"], everyApp: true },
} satisfies Record<string, Rule>;

/** Something that a page shows or offers, and that not everyone may see or do. */
export type Permission = keyof typeof RULES;

type Lack = { scopes: Scope[] } | "capability" | "everyApp";
type Owned = Pick<OwnerView, "kind"> | null;

const EVERYDAY: Scope[] = ["read", "write", "replay"];
/** A link shows these only if its maker could see them, whatever its capabilities are. */
const CONTENTS: Scope[] = ["payloads", "secrets"];

function lackOf(who: Whoami, permission: Permission, view: Owned): Lack | null {
  const rule: Rule = RULES[permission];
  const customer = who.kind === "portal";
  const operational = rule.owned && view?.kind === "operations";
  if (customer && !(rule.capability && who.capabilities.includes(rule.capability))) return "capability";
  if (who.apps && (rule.everyApp || operational)) return "everyApp";
  const scopes = rule.scopes
    .map((scope) => (operational && EVERYDAY.includes(scope) ? "admin" : scope))
    .filter((scope) => (!customer || CONTENTS.includes(scope)) && !who.scopes.includes(scope));
  return scopes.length > 0 ? { scopes } : null;
}

export type May = (permission: Permission, view?: Owned) => boolean;

/** Gives a function that says whether the user has a permission: for the page's owner, unless it is given another. */
export function useMay(): May {
  const [who, current] = [useSession(), use(OwnerViewContext)];
  return (permission, view = current) => lackOf(who, permission, view) === null;
}

/** Says in a sentence why the user lacks a permission, or gives null if they have it. */
export function useRefusal(permission: Permission): string | null {
  const who = useSession();
  const lack = lackOf(who, permission, use(OwnerViewContext));
  if (lack === null) return null;
  if (lack === "capability") return "This link does not allow it.";
  if (lack === "everyApp")
    return "You need access to the whole installation, and yours is limited to some applications.";
  const needed = `the scope${lack.scopes.length > 1 ? "s" : ""} ${lack.scopes.map((scope) => `“${scope}”`).join(" and ")}`;
  if (who.kind === "portal") return `This link was made without ${needed}.`;
  return `You need ${needed}, which ${who.role ? `the role ${who.role}` : "your token"} lacks.`;
}
