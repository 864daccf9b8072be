import { Type } from "typebox";

// A tenant is a source, or one account of a source. Its name starts with the source's key, so that one range of an index
// holds all the tenants of a source.

export const tenantName = (sourceKey: number, account: string | null): string => `${sourceKey} ${account ?? ""}`;

/** This stands for the runs that have no tenant, as those have not that were stored before their endpoint had any. */
export const NO_TENANT = "";

export const sourceKeyOf = (tenant: string): number => Number.parseInt(tenant, 10);

/** Gives the range of names of a source's tenants, and of their lines. It includes `low`, and leaves out `high`. */
export const tenantsOf = (sourceKey: number): { low: string; high: string } => ({
  low: `${sourceKey} `,
  high: `${sourceKey}!`,
});

export const PerSource = Type.Integer({ minimum: 1, maximum: 256 });

/** One claim passes over at most this many tenants that have nothing to start. The next goes on from there. */
export const MAX_TENANTS_PASSED = 256;

/** Nothing announces that another process has ended a tenant's run, so a tenant that is at a limit is asked about again after this long. */
export const TENANT_RECHECK_MS = 100;
