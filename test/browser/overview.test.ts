import pino from "pino";
import type { Page } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { createServer } from "../../src/api/server.js";
import { HOUR, MINUTE } from "../../src/domain/quantities.js";
import type { Overview } from "../../src/index.js";
import { PROBLEM_KINDS } from "../../src/store/shared/attention/attention.js";
import { drain } from "../../src/testing/index.js";
import { memoryBroker } from "../support/broker.js";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { issue } from "../support/certificate.js";
import { customer } from "../support/customer.js";
import { sql } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";
import { startReceiver } from "../support/receiver.js";
import { addSource } from "../support/sources.js";

type Item = Overview["attention"][number];

const rowsOf = (page: Page, table: string) => page.getByRole("table", { name: table, exact: true }).locator("tbody tr");
const listing =
  (table: string, text = "") =>
  async (page: Page, { count }: Item) => {
    await expect.poll(() => rowsOf(page, table).count()).toBe(count);
    await userOf(page).see(text || /./);
  };
const saying = (text: string) => (page: Page) => userOf(page).see(text);

/** What the page that an item opens must show. */
const AGREES: Record<Item["kind"], (page: Page, item: Item) => Promise<void>> = {
  delivery_stopped: listing("Messages"),
  certificate_expiring: saying("Expires soon"),
  endpoint_disabled: listing("Messages", "This endpoint was disabled"),
  endpoint_failing: async (page, { count }) => {
    await userOf(page).see("This endpoint is failing");
    const waiting = rowsOf(page, "Messages").filter({ hasText: /Retrying|Pending|Sending/ });
    await rowsOf(page, "Messages").first().waitFor();
    await expect.poll(() => waiting.count()).toBe(count);
  },
  source_paused: listing("Messages", "This source is paused"),
  endpoint_paused: listing("Messages", "This endpoint is paused"),
  handler_missing: listing("Messages"),
  source_unsubscribed: listing("Messages"),
  key_blocked: (page, { count }) => userOf(page).see(`with ${count} messages waiting`),
  deliveries_failed: listing("Messages"),
  messages_invalid: listing("Messages"),
  requests_rejected: listing("Rejected requests"),
  input_failing: saying("This input cannot be read"),
  input_unread: saying("Waiting"),
  outbox_refused: listing("Refused outbox rows"),
  reconciliation_failed: saying("no key"),
};

describe.runIf(HAS.chromium)("the overview", () => {
  const site = shareBrowser();

  async function followAll({ url, hooks }: Pick<typeof site, "url" | "hooks">): Promise<string[]> {
    const { attention } = await hooks.overview.get();
    const page = await openPage(site.browser, `${url}/#token=${TOKEN}`);
    for (const [index, item] of attention.entries()) {
      await userOf(page).see("Needs attention");
      for (const unfold of await page.getByRole("button", { name: /^Show all/ }).all()) await unfold.click();
      const entry = page.locator(".attention > li").nth(index);
      expect(await entry.textContent()).toContain(item.detail);
      if (index === 0) await expectAccessible(page);
      await entry.getByRole("link").first().click();
      await AGREES[item.kind](page, item);
      await page.goBack();
    }
    return attention.map(({ kind }) => kind);
  }

  test("an item is mended by its remedy, or dismissed, also on a phone", async () => {
    const failing = await customer(site.hooks, { retrySchedule: [] }, () => 500);
    const id = await failing.publish();
    await failing.arrived();
    const page = await openPage(site.browser, `${site.url}/#token=${TOKEN}`, PHONE);
    const { button, press, finish, see } = userOf(page);
    await button("Dismiss").first().click();
    await expectAccessible(page);
    await finish("Dismiss");
    await expect.poll(() => page.locator(".attention > li").count()).toBe(1);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
    failing.receiver.answer = () => 200;
    await press("Catch up");
    await finish("Catch up");
    expect(await failing.receiver.received(1)).toMatchObject([{ id }]);
    await see("Nothing needs attention.");
  });

  test("every kind of item agrees with the page that it opens", async () => {
    const { hooks, clock, database } = site;
    const { url } = await startReceiver();
    const twice = async (act: () => Promise<unknown>) => [await act(), await act()];
    const sourceWith = async (input = {}, endpoint?: object) => {
      const source = await addSource(hooks, "stripe", input);
      if (endpoint) await hooks.sources.endpoints.create(source.id, { url, ...endpoint });
      return source;
    };
    for (const source of [
      await sourceWith(),
      await sourceWith({ paused: true }, {}),
      await sourceWith({}, { paused: true }),
    ])
      await twice(source.send);
    const strict = await sourceWith({ schema: { required: ["absent"] } }, {});
    await twice(strict.send);
    await strict.post({ ...(await strict.sample()), body: "{}" });
    hooks.reconcile(strict.id, { every: "1h" }, async function* () {
      yield Promise.reject(new Error("no key"));
    });
    const [orphaned, gone] = [await sourceWith(), await openInstance({ database, clock })];
    gone.hooks.handle(orphaned.id, "*", () => {});
    await drain(gone.hooks);
    await twice(orphaned.send);

    // The second endpoint's failures must not show among the first one's.
    const blocked = await customer(hooks, { retrySchedule: [] }, () => 500);
    await blocked.publishMany(3, { orderingKey: "k" });
    await hooks.endpoints.create(blocked.app, { url: blocked.receiver.url, retrySchedule: [] });
    await blocked.publish();
    await (await customer(hooks, {}, () => 410)).publish();
    const secured = await customer(hooks, { url: url.replace("http:", "https:") });
    const { key, cert } = issue("client", { days: 5 });
    await hooks.endpoints.setMtls(secured.app, "main", { identity: key + cert });
    await sql(database, "INSERT INTO hookwright.outbox (app, type, data) VALUES ('nobody', 'a', '{}')");
    await drain(hooks);
    clock.jump(2 * HOUR);
    await drain(hooks);
    const broker = memoryBroker();
    broker.fail(new Error("The broker is down."));
    await hooks.inputs.create(broker.fields);
    const kinds = async () => (await hooks.overview.get()).attention.map(({ kind }) => kind);
    await expect.poll(kinds, { timeout: 30_000 }).toEqual(expect.arrayContaining(["input_failing", "handler_missing"]));

    const idle = await openInstance();
    await twice((await customer(idle.hooks)).publish);
    await idle.hooks.inputs.create(broker.fields);
    idle.clock.jump(2 * MINUTE);
    const api = await createServer(idle.hooks, { adminToken: TOKEN, log: pino({ level: "silent" }) });
    onTestFinished(() => {
      api.server.closeAllConnections();
      return api.close();
    });
    const idleUrl = await api.listen({ host: "127.0.0.1", port: 0 });

    const followed = [...(await followAll(site)), ...(await followAll({ url: idleUrl, hooks: idle.hooks }))];
    expect(new Set(followed)).toEqual(new Set(PROBLEM_KINDS));
  }, 180_000);
});
