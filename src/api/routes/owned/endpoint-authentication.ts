import { Type } from "typebox";
import { AUTH_METHODS, GRANT_TYPES } from "../../../domain/authentication.js";
import { HookwrightError } from "../../../domain/errors.js";
import { closed, Instant, nullable, stringMap } from "../../../domain/schemas.js";
import { MtlsInput } from "../../../endpoints/authentication/mtls.js";
import { OauthInput } from "../../../endpoints/authentication/oauth.js";
import { SecretUrl } from "../../redaction.js";
import type { OwnedRoute } from "../../route.js";
import { NoContent, Text } from "../../wire/shapes.js";

const OAUTH = {
  grantType: Type.Enum(GRANT_TYPES),
  authMethod: Type.Enum(AUTH_METHODS),
  clientId: Text,
  tokenUrl: SecretUrl,
  scopes: Type.Array(Text),
  extraParams: stringMap(Text, 100),
  extraHeaders: stringMap(Text, 100),
  secrets: Type.Array(Text, { description: "The names of the secrets that it has." }),
};
const Certificate = nullable(closed({ subject: Text, expiresAt: Instant }));
const MTLS = { identity: Certificate, ca: Certificate };

const OauthOut = closed(OAUTH, "EndpointOauthOut");
const OauthConfigOut = closed({ enabled: Type.Boolean(), config: nullable(closed(OAUTH)) }, "EndpointOauthConfigOut");
const MtlsOut = closed(MTLS, "EndpointMtlsOut");
const MtlsConfigOut = closed({ enabled: Type.Boolean(), config: nullable(closed(MTLS)) }, "EndpointMtlsConfigOut");

const READING = { access: "read", portal: { needs: "ViewBase" } } as const;
const WRITING = { access: "write", portal: { needs: "ManageEndpoint" }, response: { 204: NoContent } } as const;

function found<Config>(config: Config | null, name: string): Config {
  if (config === null) throw new HookwrightError("not_found", `The endpoint has no ${name}.`);
  return config;
}

const switched = <Config>(config: Config | null) => ({ enabled: config !== null, config });

export function endpointAuthenticationRoutes(route: OwnedRoute): void {
  route("GET /endpoint/:endpoint_id/oauth", {
    id: "endpoint.getOauth",
    summary: "Get the OAuth settings, without their secrets",
    ...READING,
    response: { 200: OauthOut },
    handler: async ({ owned, params }) =>
      found(await owned.endpoints.getOauth(params.owner_id, params.endpoint_id), "OAuth"),
  });

  route("GET /endpoint/:endpoint_id/oauth-config", {
    id: "endpoint.getOauthConfig",
    summary: "Say whether OAuth is on, and get its settings",
    ...READING,
    response: { 200: OauthConfigOut },
    handler: async ({ owned, params }) => switched(await owned.endpoints.getOauth(params.owner_id, params.endpoint_id)),
  });

  route("PUT /endpoint/:endpoint_id/oauth", {
    id: "endpoint.setOauth",
    summary: "Send an OAuth 2 access token with each request",
    ...WRITING,
    body: OauthInput,
    handler: ({ owned, params, body }) => owned.endpoints.setOauth(params.owner_id, params.endpoint_id, body),
  });

  route("DELETE /endpoint/:endpoint_id/oauth", {
    id: "endpoint.deleteOauth",
    summary: "Stop using OAuth",
    ...WRITING,
    handler: ({ owned, params }) => owned.endpoints.deleteOauth(params.owner_id, params.endpoint_id),
  });

  route("GET /endpoint/:endpoint_id/mtls", {
    id: "endpoint.getMtls",
    summary: "Get the subjects and expiry times of the certificates",
    ...READING,
    response: { 200: MtlsOut },
    handler: async ({ owned, params }) =>
      found(await owned.endpoints.getMtls(params.owner_id, params.endpoint_id), "mutual TLS"),
  });

  route("GET /endpoint/:endpoint_id/mtls-config", {
    id: "endpoint.getMtlsConfig",
    summary: "Say whether mutual TLS is on, and describe its certificates",
    ...READING,
    response: { 200: MtlsConfigOut },
    handler: async ({ owned, params }) => switched(await owned.endpoints.getMtls(params.owner_id, params.endpoint_id)),
  });

  route("PUT /endpoint/:endpoint_id/mtls", {
    id: "endpoint.setMtls",
    summary: "Set the client certificate, the trusted authority, or both",
    ...WRITING,
    body: MtlsInput,
    handler: ({ owned, params, body }) => owned.endpoints.setMtls(params.owner_id, params.endpoint_id, body),
  });

  route("DELETE /endpoint/:endpoint_id/mtls", {
    id: "endpoint.deleteMtls",
    summary: "Stop using mutual TLS",
    ...WRITING,
    handler: ({ owned, params }) => owned.endpoints.deleteMtls(params.owner_id, params.endpoint_id),
  });
}
