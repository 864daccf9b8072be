import { randomInt, randomUUID } from "node:crypto";
import type { Hookwright } from "../../hookwright.js";
import type { Clock } from "../../runtime/clock.js";
import { openForWriting } from "../../store/sqlite/connection.js";
import { type SampleOptions, sampleRequest } from "../../testing/samples.js";
import { makeEvent, pick } from "./event-types.js";
import { REFUSED_CUSTOMER } from "./receivers.js";

const BUSY_APPS = ["acme", "acme", "acme", "contoso", "contoso", "northwind", "northwind", "fabrikam"];
const STRIPE_TYPES = ["invoice.paid", "invoice.paid", "invoice.finalized", "invoice.payment_failed"];
const GITHUB_TYPES = ["push", "push", "pull_request.opened", "pull_request.closed", "issues.opened"];
const SENDER = { address: "127.0.0.1" };

type Fault = "none" | "repeat" | "forged";

/** Plays the demo's publishers and providers. */
export class Traffic {
  readonly #hooks: Hookwright;
  readonly #clock: Clock;
  #number = 1000;
  #iterator: string | undefined;

  constructor(hooks: Hookwright, clock: Clock) {
    this.#hooks = hooks;
    this.#clock = clock;
  }

  /** Makes one event. Two in three are published, and the rest come from a provider. */
  async one(): Promise<void> {
    if (randomInt(3) > 0) return this.#publish(pick(BUSY_APPS));
    const roll = randomInt(25);
    await this.#receive(
      randomInt(3) > 0 ? this.#stripe() : this.#github(),
      roll < 2 ? "repeat" : roll === 2 ? "forged" : "none",
    );
  }

  /** Reads a page as the poller's consumer would. */
  async poll(): Promise<void> {
    const options = { limit: 250, iterator: this.#iterator };
    this.#iterator = (await this.#hooks.pollers.consumerPoll("acme", "warehouse", "loader", options)).iterator;
  }

  /** Causes one of each problem that needs attention, so that the demo does not depend on chance to show them. */
  async problem(database: string): Promise<void> {
    for (let count = 0; count < 3; count++) await this.#publish("contoso", "subscription.updated", REFUSED_CUSTOMER);
    await Promise.all(["acme", "northwind", "fabrikam", "fabrikam"].map((app) => this.#publish(app, "invoice.paid")));
    await this.#receive(this.#stripe(), "repeat");
    await this.#receive(this.#stripe(), "forged");
    await this.#receive(this.#github(), "none");
    await this.#receive({ type: "stripe", payload: { id: "evt_without_data", type: "invoice.paid" } }, "none");

    const tx = openForWriting(database, false);
    try {
      tx.pragma("busy_timeout = 5000");
      const event = makeEvent(++this.#number, "invoice.paid");
      tx.transaction(() => this.#hooks.publishSync("wingtip", event, { tx })).immediate();
    } finally {
      tx.close();
    }
  }

  async #publish(app: string, type?: string, customer?: string): Promise<void> {
    await this.#hooks.publish(app, makeEvent(++this.#number, type, customer));
  }

  #stripe(): SampleOptions {
    const object = {
      id: `in_${++this.#number}`,
      object: "invoice",
      customer: `cus_${randomInt(1010, 1090)}`,
      amount_due: 100 * randomInt(9, 900),
      currency: "eur",
    };
    const [id, created] = [`evt_${randomInt(1e13, 1e14)}`, Math.floor(this.#clock.now() / 1000)];
    const payload = { id, object: "event", created, livemode: false, type: pick(STRIPE_TYPES), data: { object } };
    return { type: "stripe", payload };
  }

  #github(): SampleOptions {
    const eventType = pick(GITHUB_TYPES);
    const [kind = "", action] = eventType.split(".");
    const number = ++this.#number;
    const subject = { id: 90_000 + number, number, title: "Round tax on each line of an invoice" };
    const payload = {
      ...(action
        ? { action, [kind.replace(/s$/, "")]: subject }
        : { ref: "refs/heads/main", after: randomUUID().replaceAll("-", "") }),
      repository: { id: 4242, full_name: "example/billing" },
      sender: { id: 11, login: "example-bot" },
    };
    return { type: "github", id: randomUUID(), eventType, payload };
  }

  async #receive(options: SampleOptions, fault: Fault): Promise<void> {
    const secret = fault === "forged" ? "whsec_of_another_account" : undefined;
    const sample = await sampleRequest({ ...options, secret, now: this.#clock.now() });
    for (let times = fault === "repeat" ? 2 : 1; times > 0; times--)
      await this.#hooks.receiver(options.type).fetch(new Request(sample.url, sample), SENDER);
  }
}
