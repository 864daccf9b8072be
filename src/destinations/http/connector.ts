import { isIP, type LookupFunction, type Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { buildConnector, Client } from "undici";
import { messageOf } from "../../domain/errors.js";
import {
  type AddressPolicy,
  isLocalhost,
  isPublicAddress,
  LOOPBACK_ADDRESSES,
  refuseAddress,
} from "../address-guard.js";
import type { Resolve } from "../resolver.js";
import type { ClientTls } from "./client-tls.js";
import { explain, SendFailure } from "./failures.js";

const CONNECT_TIMEOUT_MS = 5000;
const MAX_PROXIED_ADDRESSES = 2;

export interface ConnectorOptions {
  policy: AddressPolicy;
  resolve: Resolve;
  proxy: URL | null;
}

type DialOptions = ConnectorOptions & { secureContext?: SecureContext };

type Connector = buildConnector.connector;

/** Is told of each socket as it is made, since undici cannot close one that is still connecting. */
type Track = (socket: Socket) => void;

export type Dial = (
  target: buildConnector.Options,
  done: buildConnector.Callback,
  track: Track,
  tls?: ClientTls,
) => void;

function dialWith(connect: Connector): Dial {
  // undici's connectors return their socket, although their type does not say so.
  return (target, done, track) => track(connect(target, done) as unknown as Socket);
}

export function basicAuthorization({ username, password }: URL): string {
  // Percent-encoding stands for bytes, which need not be UTF-8.
  const login = `${username}:${password}`.replace(/%([0-9a-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return `Basic ${Buffer.from(login, "latin1").toString("base64")}`;
}

async function resolveName(hostname: string, resolve: Resolve): Promise<string[]> {
  try {
    const addresses = await resolve(hostname);
    if (addresses.length > 0) return addresses;
    throw new Error("it has no address");
  } catch (error) {
    const { code = messageOf(error) } = error as NodeJS.ErrnoException;
    throw new SendFailure(
      "dns",
      `The DNS lookup of ${hostname} failed: ${code === "ENOTFOUND" ? "there is no such name" : code}.`,
    );
  }
}

/** Gives the addresses that may be dialled for a host. If the guard refuses one of them, the whole name is refused. */
export async function permittedAddresses(
  hostname: string,
  protocol: string,
  { policy, resolve }: Pick<ConnectorOptions, "policy" | "resolve">,
): Promise<string[]> {
  const refusalOf = (address: string): string | undefined => refuseAddress(address, protocol, policy);
  const local = isLocalhost(hostname);
  const addresses = isIP(hostname) ? [hostname] : local ? LOOPBACK_ADDRESSES : await resolveName(hostname, resolve);
  const permitted = addresses.filter((address) => !refusalOf(address));
  // Allowing one loopback family is enough for localhost.
  if (permitted.length === addresses.length || (local && permitted.length > 0)) return permitted;
  // The address is left out, so that a customer cannot read internal DNS through the attempt log.
  const subject = isIP(hostname) ? hostname : `an address of ${hostname}`;
  throw new SendFailure("blocked_address", `Blocked address: ${subject} ${addresses.map(refusalOf).find(Boolean)}.`);
}

// Verification is spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED=0 in the host cannot turn it off.
const SOCKET_OPTIONS = { timeout: CONNECT_TIMEOUT_MS, rejectUnauthorized: true };

const socketOptions = ({ secureContext }: DialOptions): buildConnector.BuildOptions => ({
  ...SOCKET_OPTIONS,
  ...(secureContext && { secureContext }),
});

function direct(protocol: string, options: DialOptions): Dial {
  // The socket dials exactly what this lookup has checked, so a name cannot change its answer in between.
  const lookup: LookupFunction = (hostname, _, done) => {
    permittedAddresses(hostname, protocol, options).then(
      (addresses) =>
        done(
          null,
          addresses.map((address) => ({ address, family: isIP(address) })),
        ),
      (error: Error) => done(error, []),
    );
  };
  const dial = dialWith(
    buildConnector({ ...socketOptions(options), lookup, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 1000 }),
  );
  return (target, done, track) => {
    // A socket does not look up an address literal.
    if (!isIP(target.hostname)) return dial(target, done, track);
    permittedAddresses(target.hostname, protocol, options)
      .then(() => dial(target, done, track))
      .catch((error: Error) => done(error, null));
  };
}

async function tunnel(proxy: URL, connect: Connector, path: string, timeoutMs: number): Promise<Socket> {
  const headers = { host: path, ...(proxy.username && { "proxy-authorization": basicAuthorization(proxy) }) };
  const client = new Client(proxy.origin, { connect });
  const deadline = setTimeout(() => client.destroy(new SendFailure("timeout", "It timed out."), () => {}), timeoutMs);
  try {
    const { socket, statusCode } = await client.connect({ path, headers });
    socket.on("error", () => {});
    if (statusCode === 200) return socket as Socket;
    socket.destroy();
    throw new SendFailure("proxy", `It answered ${statusCode} to CONNECT.`);
  } catch (error) {
    throw new SendFailure("proxy", `The egress proxy made no connection. ${explain(error as Error).message}`);
  } finally {
    clearTimeout(deadline);
    void client.close().catch(() => {});
  }
}

/** The proxy is given an address, never the name, so that it reaches only what was checked here. */
function proxied(proxy: URL, options: DialOptions): Dial {
  // The proxy itself is not shown the client's certificate, nor checked against its authorities.
  const toProxy = dialWith(buildConnector(SOCKET_OPTIONS));
  const dial = dialWith(buildConnector(socketOptions(options)));
  async function open({ hostname, protocol, port }: buildConnector.Options, track: Track): Promise<Socket> {
    const addresses = (await permittedAddresses(hostname, protocol, options)).slice(0, MAX_PROXIED_ADDRESSES);
    let failure: unknown;
    for (const address of addresses) {
      const path = `${isIP(address) === 6 ? `[${address}]` : address}:${port || (protocol === "https:" ? 443 : 80)}`;
      try {
        return await tunnel(
          proxy,
          (target, done) => toProxy(target, done, track),
          path,
          CONNECT_TIMEOUT_MS / addresses.length,
        );
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }
  return (target, done, track) => {
    open(target, track)
      .then((httpSocket) =>
        target.protocol === "https:" ? dial({ ...target, httpSocket }, done, track) : done(null, httpSocket),
      )
      .catch((error: Error) => done(error, null));
  };
}

function routed(options: DialOptions): Dial {
  const { proxy, policy } = options;
  const [http, https] = [direct("http:", options), direct("https:", options)];
  const plain: Dial = (target, done, track) => (target.protocol === "https:" ? https : http)(target, done, track);
  if (!proxy) return plain;
  const tunnelled = proxied(proxy, options);
  if (!policy.privateIsDirect) return tunnelled;
  return (target, done, track) => {
    permittedAddresses(target.hostname, target.protocol, options)
      .then((addresses) => (addresses.some(isPublicAddress) ? tunnelled : plain)(target, done, track))
      .catch((error: Error) => done(error, null));
  };
}

/** Makes the function through which every delivery gets its socket, so that no socket avoids the address guard. */
export function createDial(options: ConnectorOptions): Dial {
  const shared = routed(options);
  // Each connector caches TLS sessions, so a client's own TLS gets its own connector, for as long as it is in use.
  const own = new WeakMap<ClientTls, Dial>();
  return (target, done, track, tls) => {
    if (!tls) return shared(target, done, track);
    const dial = own.get(tls) ?? routed({ ...options, secureContext: tls.secureContext });
    own.set(tls, dial);
    dial(target, done, track);
  };
}
