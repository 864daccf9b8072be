import { type AttemptError, type AttemptResult, unanswered } from "../../domain/attempt.js";
import type { AddressPolicy } from "./address-guard.js";
import { Connections } from "./connections.js";
import { createConnector } from "./connector.js";
import { Exchange, type OutgoingRequest } from "./exchange.js";
import { createResolver, type Resolve } from "./resolver.js";

const SHUTDOWN: AttemptError = { code: "interrupted", message: "Hookwright shut down before the endpoint answered." };

/** Sends requests under one address policy. Two policies need two senders, so that they never share a socket. */
export interface Sender {
  send(request: OutgoingRequest): Promise<AttemptResult>;
  /** Ends requests in flight as interrupted, and closes every socket. */
  close(): void;
}

export function createSender(options: {
  policy: AddressPolicy;
  proxy: URL | null;
  resolve?: Resolve | undefined;
}): Sender {
  const { policy, proxy } = options;
  const resolver = createResolver({ searchDomains: policy.allowNetwork.length > 0 });
  const connections = new Connections(createConnector({ policy, proxy, resolve: options.resolve ?? resolver.resolve }));
  let closed = false;

  return {
    send: (request) =>
      new Promise((resolve) => {
        if (closed) resolve(unanswered(SHUTDOWN));
        else new Exchange(request, connections, resolve).dispatch();
      }),

    close() {
      closed = true;
      connections.close(SHUTDOWN);
      resolver.close();
    },
  };
}
