import { checkCredentials, type RegionalAccess } from "./config.js";
import { type RoleTools, roleCredentials } from "./roles.js";
import { createClient, type SdkClient } from "./sdk.js";

/** Makes a service's client, which signs with the configuration's key or role. Only the operator's may have neither. */
export async function connect<Client extends SdkClient>(
  Service: new (options: object) => Client,
  access: RegionalAccess,
  tools: RoleTools,
  options: Record<string, unknown> = {},
): Promise<Client> {
  const { region, endpointUrl, accessKeyId, secretAccessKey, roleArn } = access;
  // The check is repeated here, because a client that is given no credentials signs with the host's.
  checkCredentials(access, tools.forCustomer);
  const key = accessKeyId === undefined ? undefined : { accessKeyId, secretAccessKey };
  return createClient(Service, tools.network, {
    region,
    endpoint: endpointUrl,
    ignoreConfiguredEndpointUrls: tools.forCustomer,
    credentials: roleArn === undefined ? key : await roleCredentials(roleArn, tools),
    ...options,
  });
}
