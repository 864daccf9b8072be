import { isIP, type Socket } from "node:net";
import { type AddressPolicy, refuseUrl } from "./address-guard.js";
import { type ConnectorOptions, createDial } from "./http/connector.js";

/** A server. `encrypted` promises that the caller will speak TLS to it, without which a public address is refused by default. */
export interface Server {
  host: string;
  port: number;
  encrypted: boolean;
}

/** The guarded ways out. What they refuse, they refuse with an error whose message is fit for the attempt log. */
export interface Network {
  /**
   * Opens a TCP connection, to which the caller adds TLS if it has promised that. The socket is destroyed when `signal`
   * aborts, also after it has connected.
   */
  dial(server: Server, signal: AbortSignal): Promise<Socket>;
  /** Makes an HTTP request. It follows no redirect. */
  fetch(
    url: string,
    init: { method?: string; headers?: Record<string, string>; body?: string | Uint8Array; signal: AbortSignal },
  ): Promise<Response>;
  /** Says why a server is refused, as far as that can be told without DNS, so that it can be refused when it is saved. */
  refusal(server: Omit<Server, "port">): string | undefined;
  /** @internal A customer's network has the operator's here, for a server that only the host's own settings name. */
  operator?: Network;
}

export function createNetwork(options: ConnectorOptions, fetch: Network["fetch"]): Network {
  // The caller does its own TLS, so the socket is opened as for plain HTTP, which is all that the policy must then allow.
  const forTls: AddressPolicy = { ...options.policy, allowHttp: true };
  const dials = { plain: createDial(options), encrypted: createDial({ ...options, policy: forTls }) };
  return {
    fetch,

    dial: ({ host, port, encrypted }, signal) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const hostname = host.replace(/^\[(.*)\]$/, "$1");
        const endWithSignal = (socket: Socket): void => {
          const end = (): void => void socket.destroy(new Error("The connection is no longer wanted."));
          socket.on("error", () => {}).once("close", () => signal.removeEventListener("abort", end));
          if (signal.aborted) end();
          else signal.addEventListener("abort", end, { once: true });
        };
        const target = { hostname, host: hostname, protocol: "http:", port: String(port) };
        const dial = encrypted ? dials.encrypted : dials.plain;
        dial(target, (error, socket) => (error ? reject(error) : resolve(socket as Socket)), endWithSignal);
      }),

    refusal({ host, encrypted }) {
      const url = `${encrypted ? "https" : "http"}://${isIP(host) === 6 ? `[${host}]` : host}`;
      if (!URL.canParse(url)) return `${JSON.stringify(host)} is not a host name or an address`;
      return refuseUrl(new URL(url), options.policy)?.replace("HTTPS", "TLS");
    },
  };
}
