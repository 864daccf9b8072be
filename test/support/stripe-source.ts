import { randomUUID } from "node:crypto";
import Database from "better-sqlite3";
import pg from "pg";
import Stripe from "stripe";
import { expect } from "vitest";
import type { Hookwright, ReceivedEvent } from "../../src/index.js";
import { isPostgres } from "./database.js";

const SECRET = "whsec_a_secret_for_tests";

/** A new Stripe source, and the way to send it events. */
export async function stripeSource(hooks: Hookwright, clock: { now(): number }) {
  const source = randomUUID();
  await hooks.sources.create({ uid: source, type: "stripe", config: { secret: SECRET } });
  const state = async (id: string) => (await hooks.sources.messages.get(source, id, { withContent: false })).state;

  async function send(id: string, type = "invoice.paid", resource?: string, created = 100) {
    const payload = JSON.stringify({ id, object: "event", type, created, data: { object: { id: resource } } });
    const timestamp = Math.floor(clock.now() / 1000);
    const headers = {
      "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret: SECRET, timestamp }),
    };
    const response = await hooks
      .receiver(source)
      .fetch(new Request("http://localhost/", { method: "POST", headers, body: payload }));
    expect(response.status).toBe(200);
  }

  return {
    source,
    send,
    state,
    reaches: (id: string, wanted: string) => expect.poll(() => state(id)).toBe(wanted),
    /** Oldest first: each attempt's error code, or its status. */
    log: async (id: string) =>
      (await hooks.sources.attempts.listByMessage(source, id)).data
        .reverse()
        .map((each) => each.error?.code ?? each.statusCode),
    subscribed: (...patterns: string[]) =>
      expect
        .poll(() =>
          hooks.sources.endpoints.get(source, "handlers").then(
            ({ eventTypes }) => eventTypes,
            () => [],
          ),
        )
        .toEqual(expect.arrayContaining(patterns)),
    pause: (paused: boolean) => hooks.sources.endpoints.update(source, "handlers", { paused }),
  };
}

/** The user's own connection, in an open transaction, on either store. */
export async function userTransaction(database: string) {
  if (isPostgres(database)) {
    const tx = new pg.Client(database).on("error", () => {});
    await tx.connect();
    await tx.query("BEGIN");
    return {
      run: (text: string) => tx.query(text),
      complete: (event: ReceivedEvent) => event.complete({ tx }),
      publish: (hooks: Hookwright, app: string, event: any) => hooks.publish(app, event, { tx }),
      end: (how: "COMMIT" | "ROLLBACK") => tx.query(how).finally(() => tx.end()),
    };
  }
  const tx = new Database(database);
  tx.exec("BEGIN IMMEDIATE");
  return {
    run: async (text: string) => tx.exec(text),
    complete: async (event: ReceivedEvent) => event.completeSync({ tx }),
    publish: async (hooks: Hookwright, app: string, event: any) => hooks.publishSync(app, event, { tx }),
    end: async (how: "COMMIT" | "ROLLBACK") => void tx.exec(how).close(),
  };
}

export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
