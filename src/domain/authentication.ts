// How an HTTP endpoint's requests prove who sends them. All of this is stored among the endpoint's credentials.

export const GRANT_TYPES = ["clientCredentials", "refreshToken"] as const;
export const AUTH_METHODS = ["clientSecretBasic", "clientSecretPost", "clientSecretJwt"] as const;

interface Authored {
  /** What the operator has set stays behind when a customer moves the endpoint to another origin. */
  byCustomer: boolean;
}

export interface OauthSettings {
  grantType: (typeof GRANT_TYPES)[number];
  authMethod: (typeof AUTH_METHODS)[number];
  clientId: string;
  tokenUrl: string;
  scopes: string[];
  extraParams: Record<string, string>;
  extraHeaders: Record<string, string>;
}

/** The key that signs a client's assertions. It is PKCS #8, in base64. */
export interface AssertionKey {
  key: string;
  keyId: string | null;
  lifetimeSeconds: number;
}

/** OAuth as a user has given it. Only a user changes it, so the refresh token here may long have been replaced. */
export interface Oauth extends OauthSettings, Authored {
  clientSecret: string | null;
  refreshToken: string | null;
  jwtParams: AssertionKey | null;
}

export interface AccessToken {
  value: string;
  renewAt: number;
}

/** What the token server has given. It is stored so that all nodes share it. */
export interface OauthTokens {
  access?: AccessToken | undefined;
  /** The latest refresh token, if the server has replaced the one that the user gave. */
  refresh?: string | undefined;
  /** Whether the server's last answer left the refresh token as it was, which shows that using it does not spend it. */
  reusable?: boolean | undefined;
  /** This is written before the refresh token is sent. If it is still here after `until`, that process has died or frozen. */
  claim?: { id: string; until: number } | undefined;
}

/** Certificates in PEM, with the subject and the expiry that are shown for them. */
export interface Certificates extends Authored {
  pem: string;
  subject: string;
  expiresAt: number;
}

export interface Mtls {
  identity: (Certificates & { key: string }) | null;
  ca: Certificates | null;
}
