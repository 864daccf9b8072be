import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { expectAccessible, openPage, shareBrowser } from "../support/browser.js";
import { customer } from "../support/customer.js";
import { TOKEN } from "../support/http.js";
import { userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";

const choose = (page: Page, field: string, choice: RegExp) =>
  page.getByRole("group", { name: field, exact: true }).getByRole("radio", { name: choice }).check();

/** The next save reaches the server, and its reply does not come back. */
const loseNextReply = (page: Page) =>
  page.evaluate(`{
    const real = fetch;
    window.fetch = async (url, init) => {
      const reply = await real(url, init);
      if (init?.method !== "PATCH") return reply;
      window.fetch = real;
      throw new TypeError("Failed to fetch");
    };
  }`);

describe.runIf(HAS.chromium)("two people editing one record", () => {
  const site = shareBrowser();
  const open = (path: string, token = TOKEN) => openPage(site.browser, `${site.url}${path}#token=${token}`);

  test("changes to different fields of an application both stay, and for the same field the second person chooses", async () => {
    const { id } = await site.hooks.apps.create({ name: "Acme", metadata: { plan: "team" } });
    const { token } = await site.hooks.tokens.create({ name: "billing", role: "admin" });
    const [firstPage, secondPage] = [await open(`/apps/${id}/settings`, token), await open(`/apps/${id}/settings`)];
    const [first, second] = [userOf(firstPage), userOf(secondPage)];
    await second.field("Name").fill("Second");
    await second.field("Uid").fill("second");
    await second.field("Metadata").fill('{"plan": "team", "b": "2"}');
    await first.field("Name").fill("First");
    await first.field("Uid").fill("first");
    await first.field("Rate limit").fill("7");
    await first.field("Metadata").fill('{"plan": "team", "a": "1"}');
    await first.press("Save changes");
    await first.see("Saved.");

    await second.press("Save changes");
    await second.see("Take theirs, saved by billing");
    expect((await site.hooks.apps.get(id)).metadata).toEqual({ plan: "team", a: "1" });
    await choose(secondPage, "Name", /Keep mine Second/);
    await choose(secondPage, "Uid", /Take theirs.* first/);
    await expectAccessible(secondPage);
    await second.press("Save with these choices");
    await second.see("Saved.");
    const metadata = { plan: "team", a: "1", b: "2" };
    expect(await site.hooks.apps.get(id)).toMatchObject({ name: "Second", uid: "first", throttleRate: 7, metadata });
    await expect.poll(() => second.field("Uid").inputValue()).toBe("first");
  });

  test("a customer's save of an endpoint is all or nothing, and outlasts a conflict and a lost reply", async () => {
    const { app, change } = await customer(site.hooks, { headers: { "X-Team": "a", Authorization: "kept" } });
    const stored = () => site.hooks.endpoints.get(app, "main");
    const { id, url } = await stored();
    const page = await open(`/portal/endpoints/${id}/edit`, (await site.hooks.portal.access(app)).token);
    const { field, press, see } = userOf(page);
    await field("Endpoint URL").fill(`${url}/new`);
    await page.getByText("Headers and signing").click();
    await field("Value of header 1").fill("é");
    await press("Save changes");
    await see(/must be printable ASCII/i);
    expect((await stored()).url).toBe(url);

    await field("Value of header 1").fill("mine");
    await change({ description: "Theirs", headerChanges: { "X-Team": "theirs", "X-Zone": "eu" } });
    await press("Save changes");
    await choose(page, "Custom headers: X-Team", /Keep mine/);
    await expectAccessible(page);
    await loseNextReply(page);
    await press("Save with these choices");
    await see("The server did not answer");
    expect((await stored()).url).toBe(`${url}/new`);

    await field("Endpoint URL").fill(url);
    await press("Save changes");
    await see("The endpoint has been saved.");
    expect(await stored()).toMatchObject({ url, description: "Theirs" });
    const headers = { "X-Team": "mine", "X-Zone": "eu" };
    expect(await site.hooks.endpoints.getHeaders(app, "main")).toEqual({ headers, sensitive: ["Authorization"] });
  });

  test("a source keeps a colleague's allow-list and their part of its scheme", async () => {
    const customScheme = { signatureHeader: "x-sig" };
    const { id } = await site.hooks.sources.create({ type: "custom", customScheme, config: { secret: "secret" } });
    const page = await open(`/sources/${id}/settings`);
    const { field, press, see } = userOf(page);
    await field("Prefix").fill("v1=");
    await field("Name").fill("Mine");
    const theirs = {
      name: "Theirs",
      allowedIps: ["127.0.0.1"],
      customScheme: { ...customScheme, hash: "sha512" as const },
    };
    await site.hooks.sources.update(id, theirs);
    await press("Save changes");
    await choose(page, "Name", /Take theirs/);
    await expectAccessible(page);
    await press("Save with these choices");
    await see("Saved.");
    expect(await site.hooks.sources.get(id)).toMatchObject({
      ...theirs,
      customScheme: { ...theirs.customScheme, prefix: "v1=" },
    });
  });

  test("an event type and the branding keep a colleague's other fields", async () => {
    await site.hooks.eventTypes.create({ name: "invoice.paid" });
    const page = await open("/event-types/invoice.paid");
    const { field, press, see, finish } = userOf(page);
    await press("Edit");
    await field("Group").fill("mine");
    await site.hooks.eventTypes.update("invoice.paid", { description: "Theirs", groupName: "theirs" });
    await press("Save changes");
    await choose(page, "Group", /Keep mine/);
    await expectAccessible(page);
    await finish("Save with these choices");
    expect(await site.hooks.eventTypes.get("invoice.paid")).toMatchObject({ description: "Theirs", groupName: "mine" });

    await page.goto(`${site.url}/branding`);
    await field("Name").fill("Mine");
    await site.hooks.branding.set({ color: "#112233" });
    await loseNextReply(page);
    await press("Save changes");
    await see("The server did not answer");
    await press("Save changes");
    await see("Saved.");
    expect(await site.hooks.branding.get()).toMatchObject({ name: "Mine", color: "#112233" });
    await expect.poll(() => field("Colour").inputValue()).toBe("#112233");
    await expectAccessible(page);
  });
});
