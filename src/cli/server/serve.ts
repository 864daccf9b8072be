import { once } from "node:events";
import type { Server as HttpsServer } from "node:https";
import { setFlagsFromString } from "node:v8";
import { setEnvironmentData } from "node:worker_threads";
import type { Api } from "../../api/api.js";
import { parseExpose } from "../../api/mount/options.js";
import { createServer, originOf } from "../../api/server.js";
import { messageOf } from "../../domain/errors.js";
import { VERSION } from "../../domain/version.js";
import { Hookwright } from "../../hookwright.js";
import { createLog } from "../../runtime/log.js";
import { MAY_COLLECT } from "../../runtime/sweeper.js";
import { oneOf, settingError } from "../../settings.js";
import type { CommandInput } from "../command.js";
import { locate, shown } from "../database.js";
import { importDestinations, importProviders } from "../own-modules.js";
import { parseHeaderWord, parsePort } from "../parsers.js";
import { ensureToken } from "./first-token.js";
import { certifiedHost, followRenewals, trackSockets } from "./https.js";
import { readSignInSettings } from "./sign-in-settings.js";
import { readTlsPair, tlsFilesOf } from "./tls-files.js";
import { startTracing } from "./tracing.js";

// Requests get this long to finish at a stop. With the library's five seconds for deliveries, that is under Docker's ten.
const REQUEST_GRACE_MS = 3000;
const MIN_TOKEN_LENGTH = 16;

function parseHost(text: string): string {
  // Node would take an empty host to mean every interface.
  if (text.trim() === "") throw new RangeError("must not be empty. To listen on every interface, give 0.0.0.0");
  return text;
}

function parseToken(text: string, exposed: boolean): string {
  const token = parseHeaderWord(text);
  // A token that others can try must be long, because the limit on failures slows each address and not a crowd.
  if (exposed && token.length < MIN_TOKEN_LENGTH)
    throw new RangeError(
      `must have ${MIN_TOKEN_LENGTH} characters or more on a server that others can reach. Use "openssl rand -hex 24"`,
    );
  return token;
}

export async function listen(api: Api, host: string, port: number): Promise<string> {
  await api.ready();
  await api.listen({ host, port }).catch((error: NodeJS.ErrnoException) => {
    const inUse = error.code === "EADDRINUSE";
    throw settingError(
      inUse || error.code === "EACCES" ? "--port" : "--host",
      inUse ? `port ${port} is already in use` : messageOf(error),
    );
  });
  return originOf(api, host);
}

function nextSteps(url: string, loopbackHint: boolean): string {
  return `
Next, create an application for one of your customers:

  curl ${url}/api/v1/app -H "Authorization: Bearer $TOKEN" \\
    -H "Content-Type: application/json" -d '{"name": "Acme", "uid": "acme"}'

or point a Svix SDK here:

  new Svix(token, { serverUrl: "${url}" })

Every route is described at ${url}/api/v1/openapi.json
${loopbackHint ? "Endpoints must be public and use HTTPS. To deliver to this machine, add --allow-network 127.0.0.1\n" : ""}`;
}

export async function serve({ given, terminal, flags }: CommandInput<{ database?: string }>): Promise<void> {
  // A server carries on if nobody reads its output.
  const say = (text: string): Promise<void> => terminal.print(terminal.json ? [] : text.split("\n")).catch(() => {});
  const host = given.read("host", parseHost);
  const port = given.read("port", parsePort);
  const role = given.read("role", (text) => oneOf(["all", "api", "worker"], text));
  const log = createLog(given.read("logLevel", (text) => oneOf(["info", "warn", "error", "silent"] as const, text)));
  const exposed =
    !/^(127\.[\d.]+|::1|localhost)$/.test(host) || !!(given.text("publicUrl") ?? given.text("trustProxy"));
  const adminToken = given.optional("adminToken", (text) => parseToken(text, exposed));
  const signIn = readSignInSettings(given);
  const listed = given.read("expose", (text) => parseExpose(text.split(",").flatMap((part) => part.trim() || [])));
  const expose = role === "worker" ? listed.filter((part) => part === "metrics") : listed;
  const hasApi = expose.includes("api");
  if (expose.includes("dashboard") && !hasApi && !signIn)
    throw settingError(
      given.nameOf("expose"),
      "has a dashboard that nobody could sign in to. Set up single sign-on, or add api for tokens",
    );
  const [providers, destinations] = [await importProviders(given), await importDestinations(given)];
  const tlsFiles = tlsFilesOf(given);
  const pair = tlsFiles && (await readTlsPair(tlsFiles));
  const tls = pair && { ...pair, host: certifiedHost(pair.leaf, host) };
  if (tls && /^http:/i.test(given.text("publicUrl") ?? ""))
    throw settingError("--public-url", "must start with https://, since --tls-cert makes the server speak only HTTPS");
  const database = locate(given);
  // A misnamed database variable would fall back to SQLite, and the data would go with the container. A flag leaves no doubt.
  const stray = database.kind === "sqlite" && flags.database === undefined && given.strayDatabaseVariable;
  if (stray) throw settingError(stray, "is not a setting. Name the database in HOOKWRIGHT_DATABASE or --database");
  for (const variable of given.unknownVariables)
    log.warn({ variable }, "this variable is not a setting, and has no effect");

  // The server has its process to itself, so near a container's limit it may ask for collections.
  setFlagsFromString("--expose-gc");
  setEnvironmentData(MAY_COLLECT, true);

  const stopTracing = await startTracing(terminal.host.env, log);
  const stop = terminal.host.trapStop();
  const stopped = once(stop, "abort");
  const hooks = await Hookwright.open({ ...given.options(), providers, destinations, logger: log }).catch(
    given.rethrow,
  );
  let api: Api | undefined;
  let closeConnections = (): void => api?.server.closeAllConnections();
  try {
    // The client commands read the same variable, so a viewer's token may have been left in it.
    if (adminToken && (await hooks.tokens.isLimited(adminToken)))
      throw settingError(
        "HOOKWRIGHT_ADMIN_TOKEN",
        "holds a token with limited access, which this would make an admin's. Unset it",
      );
    api = await createServer(hooks, {
      adminToken,
      signIn,
      tls,
      expose,
      log: log.child({}, { level: log.level === "info" ? "warn" : log.level }),
    });
    if (tlsFiles && pair) {
      closeConnections = trackSockets(api.server as HttpsServer);
      void followRenewals(api.server as HttpsServer, tlsFiles, pair, { log, stop });
    }
    await say(`Hookwright ${VERSION}\n\nDatabase: ${shown(database)}`);
    // The token is shown before listening, so that a port in use cannot lose one that has just been made.
    let token: string | null = null;
    if (hasApi) {
      const mayPrint = !terminal.json && terminal.host.stdout.isTTY === true;
      token = adminToken ? "the value of HOOKWRIGHT_ADMIN_TOKEN" : await ensureToken(hooks.tokens, database, mayPrint);
      await say(`Token:    ${token}`);
    }
    if (role !== "api") await hooks.start();
    // For localhost, Fastify would start a second server on ::1, which a renewed certificate would never reach.
    await listen(api, tls && host === "localhost" ? "127.0.0.1" : host, port);
    const url = originOf(api, tls?.host ?? host);
    await say(`URL:      ${url}\n${hasApi ? nextSteps(url, !given.text("allowNetwork")) : ""}`);
    await terminal
      .result({ version: VERSION, url, role, database: shown(database), tokenIs: token }, [])
      .catch(() => {});
    await stopped;
    log.info({ signal: stop.reason }, "finishing the work in flight");
  } finally {
    const cutOff = setTimeout(closeConnections, REQUEST_GRACE_MS);
    await api?.close();
    clearTimeout(cutOff);
    await hooks.close();
    await stopTracing();
  }
}
