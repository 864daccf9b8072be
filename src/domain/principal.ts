/**
 * Whoever makes a call. The operator runs Hookwright, a customer holds a portal link, and a poller's reader holds that
 * poller's token.
 */
export interface Principal {
  kind: "operator" | "customer" | "poller";
  /** The id of the token or the poller. It keeps one principal's idempotency keys apart from another's. */
  id: string;
}

/** A call that names no principal comes from the library's own caller, who is the operator. */
export const isCustomer = (principal: Principal | undefined): boolean => principal?.kind === "customer";
