import { Agent, fetch } from "undici";
import { SHUTDOWN } from "../../domain/attempts/attempt.js";
import type { Interruptible } from "../../engine/destination.js";
import { untraced } from "../../runtime/tracing.js";
import type { AddressPolicy } from "../address-guard.js";
import { createNetwork, type Network } from "../network.js";
import { createResolver, type Resolve } from "../resolver.js";
import { Connections } from "./connections.js";
import { createDial } from "./connector.js";
import { Exchange, type ExchangeResult, type OutgoingRequest } from "./exchange.js";

/** Sends requests under one address policy. Two policies need two senders, so that they never share a socket. */
export interface Sender extends Interruptible {
  send(request: OutgoingRequest): Promise<ExchangeResult>;
  /** Makes any other request through the guard, such as one to a provider's API. It follows no redirect. */
  fetch(
    url: string,
    init: { method?: string; headers?: Record<string, string>; body?: string | Uint8Array; signal: AbortSignal },
  ): Promise<Response>;
  /** Says whether it has been closed, for whatever waits between two requests. */
  isClosed(): boolean;
  /** The same policy, for whatever is not one of our own requests. */
  network: Network;
}

export function createSender(options: {
  policy: AddressPolicy;
  proxy: URL | null;
  resolve?: Resolve | undefined;
}): Sender {
  const { policy, proxy } = options;
  const resolver = createResolver({ searchDomains: policy.allowNetwork.length > 0 });
  const connector = { policy, proxy, resolve: options.resolve ?? resolver.resolve };
  const dial = createDial(connector);
  const connections = new Connections(dial);
  let dispatcher: Agent | undefined;
  let closed = false;

  const sender: Sender = {
    network: createNetwork(connector, (url, init) => sender.fetch(url, init)),
    send: (request) =>
      new Promise((resolve) => {
        if (closed)
          resolve({
            statusCode: 0,
            response: null,
            retryAfter: null,
            error: SHUTDOWN,
            durationMs: 0,
            maybeStale: false,
          });
        else new Exchange(request, connections, resolve).dispatch();
      }),

    fetch(url, init) {
      dispatcher ??= new Agent({ connect: (target, done) => dial(target, done, () => {}) });
      const options = { ...init, dispatcher, redirect: "manual" as const };
      return untraced(() => fetch(url, options)) as Promise<Response>;
    },

    isClosed: () => closed,

    reopen() {
      closed = false;
    },

    close() {
      closed = true;
      connections.close(SHUTDOWN);
      dispatcher?.destroy(() => {});
      dispatcher = undefined;
      resolver.close();
    },
  };
  return sender;
}
