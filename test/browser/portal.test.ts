import type { Page } from "playwright-core";
import { Svix, Webhook } from "svix";
import { describe, expect, test } from "vitest";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { caller, TOKEN } from "../support/http.js";
import { MARKUP, userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";
import { startReceiver } from "../support/receiver.js";

const SCHEMA = {
  type: "object",
  properties: { total: { type: "integer", description: MARKUP } },
  examples: [{ total: 42 }],
};

/** Collects the URLs that the server refuses. A customer's pages should ask only for what their token may have. */
function refusalsOf(page: Page): string[] {
  const refused: string[] = [];
  page.on("response", (response) => void (response.status() >= 400 && refused.push(response.url())));
  return refused;
}

describe.runIf(HAS.chromium)("the portal", () => {
  const site = shareBrowser({ egressIps: ["192.0.2.10"] });
  const sdk = () => new Svix(TOKEN, { serverUrl: site.url }).authentication;

  async function setUp(uid: string, endpoint = {}) {
    const receiver = await startReceiver(() => 500);
    await site.hooks.apps.create({ uid, name: MARKUP });
    await site.hooks.endpoints.create(uid, { uid: "main", url: receiver.url, retrySchedule: [], ...endpoint });
    await site.hooks.publish(uid, { type: "user.created", data: { name: MARKUP } });
    await receiver.received(1);
    return receiver;
  }

  test("a customer reads the catalogue, adds an endpoint, verifies a test event, rotates the secret and signs out", async () => {
    const receiver = await startReceiver();
    await site.hooks.branding.set({ name: "Example Billing", color: "#ffff66", logo: null });
    await site.hooks.eventTypes.upsert({ name: "invoice.paid", versions: [{ version: "2026-01", schema: SCHEMA }] });
    await site.hooks.apps.create({ uid: "acme", name: "Acme" });
    const { url, token } = await sdk().appPortalAccess("acme", {});
    const page = await openPage(site.browser, url);
    const refused = refusalsOf(page);
    const { see, follow, field, press, finish } = userOf(page);
    for (const text of ["Example Billing", "No endpoints yet", "192.0.2.10"]) await see(text);
    expect(page.url()).not.toContain(token);
    await expectAccessible(page);
    await follow("Event catalogue");
    await page.getByRole("cell", { name: MARKUP }).waitFor();
    await expectAccessible(page);

    await follow("Endpoints");
    await follow("Add endpoint");
    await field("Endpoint URL").fill(receiver.url);
    await field("invoice.*").check();
    await field("API version").selectOption("2026-01");
    await expectAccessible(page);
    await press("Add endpoint");
    await follow("Signing");
    const [endpoint] = (await site.hooks.endpoints.list("acme")).data;
    expect(endpoint).toMatchObject({ eventTypes: ["invoice.*"], apiVersion: "2026-01" });
    const first = await site.hooks.endpoints.getSecret("acme", endpoint.id);
    await press("Rotate");
    await finish("Rotate secret");
    await press("Reveal");
    const secret = (await page.getByText(/^whsec_/).textContent())!;
    expect(secret).not.toBe(first);

    await press("Send test event");
    await finish("Send");
    await page.getByRole("button", { name: /Attempt 1 204/ }).waitFor();
    const [{ text, headers }] = receiver.arrivals;
    expect(new Webhook(secret).verify(text, headers)).toEqual({ total: 42 });

    await press("Sign out");
    await finish("Sign out");
    await see("You are signed out");
    expect(refused).toEqual([]);
    expect((await caller(site.url, token)("GET", "/whoami")).status).toBe(401);
  });

  test("in another site's iframe it resends, keeps the sender's limits, and says when its link has ended", async () => {
    const receiver = await setUp("framed", { throttleRate: 10, ordered: true });
    const { url } = await sdk().appPortalAccess("framed", {});
    const host = await startReceiver(({ response }) => {
      response.setHeader("content-type", "text/html");
      response.end(`<iframe src="${url}" width="1200" height="850"></iframe>`);
    });
    const alsoHosts = [new URL(site.url).host];
    const page = await openPage(site.browser, `http://localhost:${host.port}`, { alsoHosts });
    const frame = page.frameLocator("iframe");
    const { follow, see, press, field, button } = userOf(frame);
    await follow(receiver.url);
    await see("Blocked ordering keys");
    expect(await button("Delete").count()).toBe(0);
    receiver.answer = () => 204;
    await press("Resend");
    await receiver.received(2);

    await follow("Edit");
    await frame.getByText("Limits and ordering").click();
    expect(await field("Deliver every message in order").isDisabled()).toBe(true);
    await field("Rate limit").fill("11");
    await press("Save changes");
    await see("may be at most 10");
    await field("Rate limit").fill("5");
    await press("Save changes");
    await see("5 a second");
    expect(await site.hooks.endpoints.get("framed", "main")).toMatchObject({ throttleRate: 5, ordered: true });

    await sdk().expireAll("framed", {});
    await page.reload();
    await see("This link no longer works");
  });

  test("a read-only link offers no change and no secret, and fits a phone", async () => {
    const receiver = await setUp("reader");
    const page = await openPage(site.browser, (await sdk().appPortalAccess("reader", { readOnly: true })).url, PHONE);
    const refused = refusalsOf(page);
    const { follow, see } = userOf(page);
    const offered = page
      .locator("main :is(a, button)")
      .filter({ hasText: /^(Add|Edit|Pause|Disable|Delete|Send|Re(send|play|veal)|Rotate|Erase|Transformation)/ });
    for (const [link, text] of [
      ["Endpoints", receiver.url],
      [receiver.url, "user.created"],
      ["Signing", "The secret is hidden. This link does not allow it."],
      ["Messages", "user.created"],
      ["user.created", "Attempt 1"],
    ]) {
      await follow(link);
      await see(text);
      expect(await offered.allTextContents()).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
    }
    await expectAccessible(page);
    expect(await page.locator("img, body script").count()).toBe(0);
    expect(refused).toEqual([]);
  });

  test("a source's link shows what it received, and has no catalogue", async () => {
    const source = await site.hooks.sources.create({ name: "Forms", type: "generic-webhook" });
    await fetch(source.ingestUrl!, { method: "POST", body: Buffer.from([0xff, 0xfe, 0]) });
    const { url } = (await site.call("POST", `/source/${source.id}/dashboard`, {})).json;
    const page = await openPage(site.browser, url);
    const refused = refusalsOf(page);
    const { follow, see, shown } = userOf(page);
    await follow("Messages");
    await page.getByRole("table").getByRole("link").click();
    await see("It was sent to no endpoint");
    expect(await shown("Payload, in base64")).toBe("//4A");
    expect(await page.getByText("Event catalogue").count()).toBe(0);
    expect(refused).toEqual([]);
  });
});
