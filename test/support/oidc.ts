import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import type { Page } from "playwright-core";
import { onTestFinished, vi } from "vitest";
import { Given } from "../../src/cli/flags.js";
import { readSignInSettings } from "../../src/cli/server/sign-in-settings.js";
import type { AtEnd } from "./folder.js";

const CLIENT = { id: "hookwright-test", secret: "a secret+with/odd:characters%" };
const KEY = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
const LOGIN_FORM = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label><button>Continue</button></form>`;

/** Each account's claims, by its subject. A test may add its own to `provider.accounts`. */
const ACCOUNTS = {
  admin: { name: "Test Admin", email: "admin@example.com", email_verified: true, groups: ["platform"] },
  agent: { name: "Support Agent", email: "agent@example.com", email_verified: true, groups: ["support"] },
  outsider: { name: "Test Outsider", email: "outsider@example.org", email_verified: true, groups: ["sales"] },
};

export interface Quirks {
  /** Puts the claims in the ID token, and has no userinfo. By default they are only in userinfo. */
  inIdToken?: boolean;
  /** Sends groups with the profile, and refuses the scope `groups`. */
  noGroupsScope?: boolean;
  /** Refuses the other way of sending the client's secret, though it lists both. */
  only?: "basic" | "post";
  /** Goes after the origin in the issuer's name. */
  slash?: "/";
}

/** A real OpenID Connect provider on loopback, whose login page asks only for an account's name. */
export async function startProvider(quirks: Quirks = {}, atEnd: AtEnd = onTestFinished) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  atEnd(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const issuer = `http://${host}`;
  const accounts: Record<string, object> = { ...ACCOUNTS };
  const custom = ["groups", "realm_access", "https://example.com/roles"];
  // The provider would warn that it keeps its data in memory.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(issuer + (quirks.slash ?? ""), {
    clients: [
      {
        client_id: CLIENT.id,
        client_secret: CLIENT.secret,
        redirect_uris: ["http://127.0.0.1/auth/callback"],
        id_token_signed_response_alg: "ES256",
      },
    ],
    jwks: { keys: [KEY] },
    cookies: { keys: ["for-tests-only"] },
    claims: {
      email: ["email", "email_verified"],
      profile: ["name", "preferred_username", ...(quirks.noGroupsScope ? custom : [])],
      ...(!quirks.noGroupsScope && { groups: custom }),
    },
    features: { devInteractions: { enabled: false }, userinfo: { enabled: !quirks.inIdToken } },
    expiresWithSession: () => false,
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_: unknown, sub: string) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    async loadExistingGrant({ oidc }: any) {
      const grant = new provider.Grant({ clientId: CLIENT.id, accountId: oidc.session.accountId });
      grant.addOIDCScope(oidc.params.scope);
      await grant.save();
      return grant;
    },
  });
  warn.mockRestore();
  // Servers under test get their ports after the provider has started, so any port will do.
  provider.Client.prototype.redirectUriAllowed = (uri: string) => uri.endsWith("/auth/callback");

  const state = { down: false };
  const handle = provider.callback();
  server.on("request", async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, issuer);
    if (state.down) return void request.socket.destroy();
    if (quirks.noGroupsScope && searchParams.get("scope")?.includes("groups"))
      return void response.writeHead(400).end();
    if (pathname === "/token" && quirks.only && quirks.only !== (request.headers.authorization ? "basic" : "post"))
      return void response.writeHead(401, { "content-type": "application/json" }).end('{"error":"invalid_client"}');
    if (!pathname.startsWith("/interaction/")) return handle(request, response);
    if (request.method === "GET") return void response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_FORM);
    const accountId = new URLSearchParams(await text(request)).get("account")!;
    const result = accountId in accounts ? { login: { accountId } } : { error: "access_denied" };
    await provider.interactionFinished(request, response, result);
  });

  /** The variables for `hookwright serve`. */
  const env = (more: Record<string, string> = {}) => ({
    HOOKWRIGHT_OIDC_ISSUER: issuer,
    HOOKWRIGHT_OIDC_CLIENT_ID: CLIENT.id,
    HOOKWRIGHT_OIDC_CLIENT_SECRET: CLIENT.secret,
    HOOKWRIGHT_OIDC_ROLES: "platform=admin, support=support",
    ...more,
  });
  /** The same, as the `signIn` that `startApi` and `shareBrowser` take. */
  const settings = (more?: Record<string, string>) => readSignInSettings(new Given({}, env(more)))!;
  return { host, issuer, accounts, state, env, settings };
}

/**
 * A real OAuth server on loopback, with a client for each way of authenticating. Its refresh tokens rotate, and it revokes
 * the whole grant when one is used twice.
 */
export async function startTokenServer(atEnd: AtEnd = onTestFinished) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  atEnd(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const clientSecret = `${CLIENT.secret}, and long enough to sign with`;
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(issuer, {
    clients: ["client_secret_basic", "client_secret_post", "client_secret_jwt", "private_key_jwt"].map((method) => ({
      client_id: method,
      client_secret: clientSecret,
      token_endpoint_auth_method: method,
      grant_types: ["client_credentials", "authorization_code", "refresh_token"],
      redirect_uris: ["http://127.0.0.1/callback"],
      id_token_signed_response_alg: "ES256",
      jwks: { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "key-1" }] },
    })),
    jwks: { keys: [KEY] },
    cookies: { keys: ["for-tests-only"] },
    scopes: ["openid", "offline_access", "events:write"],
    features: { devInteractions: { enabled: false }, clientCredentials: { enabled: true } },
    rotateRefreshToken: true,
    ttl: { AccessToken: 600, ClientCredentials: 600, Grant: 600, IdToken: 600, RefreshToken: 600 },
    findAccount: (_: unknown, sub: string) => ({ accountId: sub, claims: () => ({ sub }) }),
  });
  warn.mockRestore();
  const counts = { granted: 0, refused: 0 };
  provider.on("grant.success", () => counts.granted++).on("grant.error", () => counts.refused++);
  server.on("request", provider.callback());

  return {
    tokenUrl: `${issuer}/token`,
    clientSecret,
    privateKey,
    counts,
    /** Gives what the server knows of the token in an Authorization header, or undefined if it is not valid. */
    async tokenIn(authorization = "") {
      const value = authorization.replace("Bearer ", "");
      return (await provider.ClientCredentials.find(value)) ?? provider.AccessToken.find(value);
    },
    /** Makes a first refresh token, as a person's consent would. */
    async consent(clientId: string): Promise<string> {
      const [accountId, scope] = ["admin", "openid offline_access"];
      const grant = new provider.Grant({ clientId, accountId });
      grant.addOIDCScope(scope);
      const [client, grantId] = [await provider.Client.find(clientId), await grant.save()];
      return new provider.RefreshToken({ client, accountId, grantId, scope, gty: "authorization_code" }).save();
    },
  };
}

/** Signs in from the dashboard's sign-in page. Open the page with `alsoHosts: [provider.host]`. */
export async function signInAs(page: Page, account: string): Promise<void> {
  await page.getByRole("link", { name: "Sign in with single sign-on" }).click();
  await page.getByLabel("Account").fill(account);
  await page.getByRole("button", { name: "Continue" }).click();
}

/**
 * A browser without its pages, which is enough to sign in. As a real one does, it keeps cookies by host and not by port.
 * `route` stands for a proxy or a load balancer: it gives the URL at which a request really arrives.
 */
export function visitor(route = (url: string) => url) {
  const cookies = new Map<string, string>();
  const setCookies: string[] = [];
  const cookie = () => [...cookies].map((pair) => pair.join("=")).join("; ");

  async function request(url: string, init: RequestInit = {}) {
    const response = await fetch(route(url), {
      ...init,
      redirect: "manual",
      headers: { cookie: cookie(), ...init.headers },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      if (value) cookies.set(name, value);
      else cookies.delete(name);
      setCookies.push(line);
    }
    return { status: response.status, location: response.headers.get("location"), text: await response.text() };
  }

  /** Follows redirects, and fills in the provider's form, until it reaches a URL that has a fragment or matches `until`. */
  async function follow(from: string, account: string, until = /#/): Promise<string> {
    let url = from;
    for (let hops = 0; hops < 12; hops++) {
      if (until.test(url)) return url;
      const form = url.includes("/interaction/") ? { method: "POST", body: new URLSearchParams({ account }) } : {};
      const { status, location, text } = await request(url, form);
      if (!location) throw new Error(`${url} answered ${status}: ${text}`);
      url = new URL(location, url).href;
    }
    throw new Error("There were too many redirects.");
  }

  /** Gives the page that the browser has landed on, and a way to call the API as the dashboard then would. */
  function landed(url: string) {
    const [page, fragment] = url.split("#");
    const result = new URLSearchParams(fragment);
    const key = result.get("session") ?? "";
    async function call(site: string, method: string, path: string, headers: object = {}) {
      const init = { method, headers: { "hookwright-session": key, ...headers } };
      const { status, text } = await request(`${site}/api/v1${path}`, init);
      return { status, json: text ? JSON.parse(text) : undefined };
    }
    return { page, key, failure: result.get("sign-in"), call };
  }

  const signIn = async (site: string, account: string, query: Record<string, string> = {}) =>
    landed(await follow(`${site}/auth/login?${new URLSearchParams(query)}`, account));
  return { cookies, setCookies, cookie, request, follow, landed, signIn };
}
