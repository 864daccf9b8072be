import { createServer } from "node:http";
import type { Page } from "playwright-core";
import { build } from "rolldown";
import { expect, onTestFinished, test } from "vitest";
import { openPage, shareBrowser } from "../support/browser.js";
import { ROOT } from "../support/cli.js";
import { customer } from "../support/customer.js";
import { TOKEN } from "../support/http.js";
import { listen } from "../support/receiver.js";
import { share } from "../support/shared.js";

const site = shareBrowser();

/** The operator's own site, which is on another origin than Hookwright. */
const host = share(async (atEnd) => {
  const { output } = await build({
    input: `${ROOT}test/interop/svix/react/page.js`,
    platform: "browser",
    write: false,
  });
  const html =
    '<!doctype html><link rel="icon" href="data:,"><main></main><script type="module" src="/page.js"></script>';
  const server = createServer(({ url }, response) => {
    const script = url === "/page.js";
    response.setHeader("content-type", script ? "text/javascript" : "text/html").end(script ? output[0].code : html);
  });
  return { url: `http://127.0.0.1:${(await listen(server, atEnd)).port}` };
});

const openHost = () => openPage(site.browser, host.url, { alsoHosts: [new URL(site.url).host] });

async function showHooks(props: { token: string; appId: string; messageId: string }): Promise<Page> {
  const page = await openHost();
  await page.evaluate(`showHooks(${JSON.stringify({ ...props, options: { serverUrl: site.url } })})`);
  await page.waitForFunction("window.hooks");
  return page;
}

/** Polls for what a hook holds: its data, or the status of its error. */
const held = (page: Page, hook: string) =>
  expect.poll(
    () =>
      page.evaluate(
        `JSON.parse(JSON.stringify(hooks.${hook}.error?.code ?? hooks.${hook}.error?.message ?? hooks.${hook}.data ?? null))`,
      ),
    {
      timeout: 20_000,
      message: hook,
    },
  );

test("every hook reads and changes its application with a portal token, from another origin", async () => {
  const { hooks } = site;
  await hooks.eventTypes.create({ name: "invoice.paid", description: "Paid" });
  const { app, endpointId, receiver, publish, arrived } = await customer(hooks, {}, () => 422);
  const [messageId, other] = [await publish(), await publish()];
  await arrived();
  receiver.answer = () => 204;
  const page = await showHooks({ token: (await hooks.portal.access(app, {})).token, appId: app, messageId });

  const secret = await hooks.endpoints.getSecret(app, "main");
  await held(page, "endpoints").toMatchObject([{ id: endpointId }]);
  await held(page, "endpoint").toMatchObject({ id: endpointId, url: receiver.url });
  await held(page, "secret").toEqual({ key: secret });
  await held(page, "stats").toMatchObject({ success: 0, fail: 2 });
  await held(page, "eventTypes").toMatchObject([{ name: "invoice.paid", description: "Paid" }]);
  await held(page, "messages").toMatchObject([{ id: other }, { id: messageId }]);
  await held(page, "message").toMatchObject({ id: messageId, payload: { amount: 19_900 } });
  await held(page, "messageEndpoints").toMatchObject([{ id: endpointId, status: 2 }]);
  await held(page, "attempts").toMatchObject([{ msgId: messageId, responseStatusCode: 422 }]);
  await held(page, "attemptedMessages").toMatchObject([{ id: other }, { id: messageId, status: 2 }]);
  await held(page, "endpointAttempts").toMatchObject(Array(2).fill({ msg: { eventType: "invoice.paid" } }));

  await page.evaluate("hooks.attemptFunctions.resendAttempt()");
  expect(await arrived()).toEqual([messageId]);
  await page.evaluate("hooks.endpointFunctions.recoverEndpointMessages({ since: new Date(Date.now() - 3600e3) })");
  expect(await arrived()).toEqual([other]);

  await page.evaluate("hooks.headers.updateEndpointHeaders({ headers: { 'x-team': 'billing' } })");
  await held(page, "headers").toEqual({ headers: { "x-team": "billing" }, sensitive: [] });
  await page.evaluate("hooks.headers.patchEndpointHeaders({ headers: { 'x-region': 'eu' } })");
  await held(page, "headers").toEqual({ headers: { "x-team": "billing", "x-region": "eu" }, sensitive: [] });
  await page.evaluate("hooks.secret.rotateSecret({})");
  const rotated = await hooks.endpoints.getSecret(app, "main");
  expect(rotated).not.toBe(secret);
  await held(page, "secret").toEqual({ key: rotated });
  await page.evaluate("hooks.endpointFunctions.updateEndpoint({ ...hooks.endpoint.data, description: 'Billing' })");
  expect((await hooks.endpoints.get(app, "main")).description).toBe("Billing");

  const create = () => page.evaluate("hooks.newEndpoint.createEndpoint().then((r) => r.error?.body ?? r.endpoint)");
  await page.evaluate(`hooks.newEndpoint.url.setValue("${receiver.url}/new")`);
  await page.waitForFunction("hooks.newEndpoint.url.value");
  expect(await create()).toMatchObject({ detail: [{ msg: expect.stringContaining("must not be empty") }] });
  await page.evaluate("hooks.newEndpoint.eventTypes.setValue(['invoice.paid'])");
  await page.evaluate("hooks.newEndpoint.rateLimitPerSecond.setValue(50)");
  await page.waitForFunction("hooks.newEndpoint.rateLimitPerSecond.value");
  expect(await create()).toMatchObject({ filterTypes: ["invoice.paid"], rateLimit: 50 });
  await page.evaluate("hooks.endpoints.reload()");
  await held(page, "endpoints").toMatchObject([{ url: `${receiver.url}/new` }]);
  await page.evaluate("hooks.endpoints.nextPage()");
  await held(page, "endpoints").toMatchObject([{ id: endpointId }]);

  await page.evaluate("hooks.endpointFunctions.deleteEndpoint()");
  await publish();
  expect((await receiver.received(1)).map(({ path }) => path)).toEqual(["/new"]);
});

test("a page gets no more than its portal token may see, and is told when that has ended", async () => {
  const [own, other] = [await customer(site.hooks), await customer(site.hooks)];
  const { token } = await site.hooks.portal.access(own.app, { readOnly: true });
  const elsewhere = await showHooks({ token, appId: other.app, messageId: await other.publish() });
  for (const hook of ["endpoints", "endpoint", "messages", "message"]) await held(elsewhere, hook).toBe(404);

  const page = await showHooks({ token, appId: own.app, messageId: await own.publish() });
  await held(page, "endpoint").toMatchObject({ id: own.endpointId });
  await held(page, "secret").toBe(403);
  const publishing = `hooks.client.message.create("${own.app}", { eventType: "a", payload: {} })`;
  expect(await page.evaluate(`${publishing}.catch((error) => error.code)`)).toBe(403);
  await page.evaluate("hooks.client.authentication.logout().then(hooks.endpoint.reload)");
  await held(page, "endpoint").toBe(401);
});

test("a page on another origin can do nothing with the operator's token", async () => {
  const { app, publish } = await customer(site.hooks);
  const page = await showHooks({ token: TOKEN, appId: app, messageId: await publish() });
  await held(page, "endpoints").toBe(403);
  expect(await page.evaluate("hooks.endpointFunctions.deleteEndpoint().catch((error) => error.body.detail)")).toContain(
    "may only use a portal token",
  );

  // The browser logs the blocked request as an error, for which `openPage` would fail the test.
  const plain = await site.browser.newPage();
  onTestFinished(() => plain.close());
  await plain.goto(host.url);
  const outcomes = await plain.evaluate(
    async ([url, authorization]) => {
      const remove = (headers: object) =>
        fetch(url, { method: "DELETE", headers: { authorization, ...headers } }).then(({ status }) => status, String);
      return [await remove({ "svix-req-id": "1" }), await remove({})];
    },
    [`${site.url}/api/v1/app/${app}/endpoint/main`, `Bearer ${TOKEN}`],
  );
  expect(outcomes).toEqual([403, "TypeError: Failed to fetch"]);
  expect((await site.hooks.endpoints.list(app)).data).toHaveLength(1);
});

test.each([false, true])("AppPortal shows the portal, with fullSize %s", async (fullSize) => {
  const { app, receiver } = await customer(site.hooks);
  const { url } = await site.hooks.portal.access(app, {});
  const page = await openHost();
  await page.evaluate(`showPortal(${JSON.stringify({ url, fullSize, darkMode: true, primaryColor: "336699" })})`);
  await page.frameLocator("iframe").getByRole("link", { name: receiver.url }).waitFor();
  expect(await page.frameLocator("iframe").locator("html").getAttribute("data-theme")).toBe("dark");
  expect((await page.locator("iframe").boundingBox())?.height).toBe(650);
});
