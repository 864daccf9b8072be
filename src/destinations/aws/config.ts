import { invalid } from "../../domain/errors.js";
import type { DestinationTools } from "../destination-kind.js";

// The fields that every AWS kind has, which say where the service is and who signs for it.

export const ACCESS_PROPERTIES = {
  region: {
    type: "string",
    title: "Region",
    description: "The AWS region. It can be left out if the URL or the ARN names it.",
    examples: ["us-east-1"],
  },
  accessKeyId: {
    type: "string",
    title: "Access key ID",
    description: "Give an access key with its secret, or else a role.",
    maxLength: 256,
  },
  secretAccessKey: {
    type: "string",
    title: "Secret access key",
    description: "The secret of the access key.",
    writeOnly: true,
    minLength: 1,
    maxLength: 1024,
  },
  roleArn: {
    type: "string",
    title: "Role ARN",
    description: "A role to assume in place of an access key. Its trust policy must require the external ID.",
    examples: ["arn:aws:iam::123456789012:role/webhooks"],
    maxLength: 2048,
  },
  endpointUrl: {
    type: "string",
    title: "Endpoint URL",
    description: "The address of a compatible service. Leave it empty for AWS itself.",
    maxLength: 2048,
  },
} as const;

export type Access = { [Name in keyof typeof ACCESS_PROPERTIES]?: string };

/** An `Access` whose region is known. */
export type RegionalAccess = Access & { region: string };

type CheckTools = Pick<DestinationTools, "network" | "forCustomer">;

// A region becomes part of a host name, so it must be one label.
const REGION = /^[a-z\d][a-z\d-]{0,39}$/i;
const ROLE_ARN = /^arn:aws[a-z-]*:iam::\d{12}:role\/[!-~]+$/;
/** Compatible services that have no regions expect this one in signatures. */
export const DEFAULT_REGION = "us-east-1";

export const regionOfArn = (arn: string): string | undefined => /^arn:[^:]*:[^:]*:([^:]+):/.exec(arn)?.[1];

/** Fills in the region. `named` is the one that the target's URL or ARN has. */
export function withRegion(access: Access, named?: string): RegionalAccess {
  const region = access.region ?? named ?? (access.endpointUrl === undefined ? undefined : DEFAULT_REGION);
  if (region === undefined) throw invalid(["config", "region"], "is required", "missing");
  if (!REGION.test(region)) throw invalid(["config", "region"], "must be the name of a region, such as us-east-1");
  if (named !== undefined && named !== region)
    throw invalid(["config", "region"], `must be ${named}, where the target is, or be left out`);
  return { ...access, region };
}

export function parseUrl(field: string, text: string): URL {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url) throw invalid(["config", field], "must be a URL that starts with https://");
  if (url.username || url.password || url.search || url.hash)
    throw invalid(["config", field], "must have no login, query or fragment");
  return url;
}

export function checkServer(field: string, text: string, { network }: Pick<CheckTools, "network">): void {
  const { hostname, protocol } = parseUrl(field, text);
  const refusal = network.refusal({ host: hostname, encrypted: protocol === "https:" });
  if (refusal) throw invalid(["config", field], refusal);
}

export function checkCredentials({ accessKeyId, secretAccessKey, roleArn }: Access, forCustomer: boolean): void {
  const hasKey = accessKeyId !== undefined || secretAccessKey !== undefined;
  if (roleArn !== undefined) {
    if (hasKey) throw invalid(["config", "roleArn"], "cannot be given together with an access key");
    if (!ROLE_ARN.test(roleArn))
      throw invalid(["config", "roleArn"], "must be a role's ARN, such as arn:aws:iam::123456789012:role/webhooks");
  } else if (hasKey || forCustomer) {
    if (accessKeyId === undefined)
      throw invalid(["config", "accessKeyId"], "is required, unless roleArn is given", "missing");
    if (!/^[!-~]+$/.test(accessKeyId))
      throw invalid(["config", "accessKeyId"], "must be printable ASCII with no spaces");
    if (secretAccessKey === undefined)
      throw invalid(["config", "secretAccessKey"], "is required with accessKeyId", "missing");
  }
}

export function checkAccess(access: RegionalAccess, tools: CheckTools): void {
  if (access.endpointUrl !== undefined) checkServer("endpointUrl", access.endpointUrl, tools);
  checkCredentials(access, tools.forCustomer);
}
