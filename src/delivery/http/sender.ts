import { type AttemptError, unanswered } from "../../domain/attempt.js";
import type { AddressPolicy } from "./address-guard.js";
import { Connections } from "./connections.js";
import { createDial } from "./connector.js";
import { Exchange, type ExchangeResult, type OutgoingRequest } from "./exchange.js";
import { createResolver, type Resolve } from "./resolver.js";

const SHUTDOWN: AttemptError = { code: "interrupted", message: "Hookwright shut down before the endpoint answered." };

/** Sends requests under one address policy. Two policies need two senders, so that they never share a socket. */
export interface Sender {
  send(request: OutgoingRequest): Promise<ExchangeResult>;
  /** Ends requests in flight as interrupted, and closes every socket. */
  close(): void;
  reopen(): void;
}

export function createSender(options: {
  policy: AddressPolicy;
  proxy: URL | null;
  resolve?: Resolve | undefined;
}): Sender {
  const { policy, proxy } = options;
  const resolver = createResolver({ searchDomains: policy.allowNetwork.length > 0 });
  const connections = new Connections(createDial({ policy, proxy, resolve: options.resolve ?? resolver.resolve }));
  let closed = false;

  return {
    send: (request) =>
      new Promise((resolve) => {
        if (closed) resolve({ ...unanswered(SHUTDOWN), maybeStale: false });
        else new Exchange(request, connections, resolve).dispatch();
      }),

    reopen() {
      closed = false;
    },

    close() {
      closed = true;
      connections.close(SHUTDOWN);
      resolver.close();
    },
  };
}
