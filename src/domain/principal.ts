/**
 * Whoever makes a call. The operator runs Hookwright, a customer holds a portal link, and a poller's reader holds that
 * poller's token.
 */
export interface Principal {
  kind: "operator" | "customer" | "poller";
  /** Tells one token from another, so that two never share an idempotency key. */
  id: string;
}

export const isCustomer = (principal: Principal | undefined): boolean => principal?.kind === "customer";
