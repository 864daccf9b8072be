import type { FrameLocator, Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { openPage, shareBrowser } from "../support/browser.js";
import { customer } from "../support/customer.js";
import { userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";
import { startReceiver } from "../support/receiver.js";

/** This script blocks storage, as a browser does in a third party's frame when cookies are blocked. */
const BLOCK_STORAGE = `for (const area of ["sessionStorage", "localStorage"])
  Object.defineProperty(window, area, { get() { throw new DOMException("Access is denied.", "SecurityError"); } });`;

const brandOf = (page: Page | FrameLocator) => () => page.locator(".portal-brand").textContent();

describe.runIf(HAS.chromium)("a portal link", () => {
  const site = shareBrowser();

  async function linkOf(name: string, access = {}) {
    const { id } = await site.hooks.apps.create({ name });
    return (await site.hooks.portal.access(id, access)).url;
  }

  /** Starts another site that frames portal links: its page /a frames customer A's, /b frames B's, and /ab both. */
  async function hostOf(start: string, blocked: boolean) {
    const links = { a: await linkOf("Customer A", { readOnly: true }), b: await linkOf("Customer B") };
    const host = await startReceiver(({ path, response }) => {
      const frames = [...path.slice(1)].map(
        (name) => `<iframe name="${name}" src="${links[name]}" width="900" height="400"></iframe>`,
      );
      response.writeHead(200, { "content-type": "text/html", "cache-control": "no-store" });
      response.end(path.includes(".") ? "" : frames.join(""));
    });
    const origin = `http://localhost:${host.port}`;
    const page = await openPage(site.browser, `${origin}/`, { alsoHosts: [new URL(site.url).host] });
    if (blocked) await page.addInitScript(BLOCK_STORAGE);
    await page.goto(origin + start);
    return { page, origin, frame: (name: string) => page.frameLocator(`[name=${name}]`) };
  }

  test.each([false, true])("is still its own customer's after Back, with storage blocked: %s", async (blocked) => {
    const { page, origin, frame } = await hostOf("/a", blocked);
    await userOf(frame("a")).follow("Messages");
    await page.goto(`${origin}/b`);
    await expect.poll(brandOf(frame("b"))).toContain("Customer B");
    await page.goBack();
    await expect.poll(brandOf(frame("a"))).toContain("Customer ARead-only");
  });

  test("is its own frame's, beside another in one page", async () => {
    const { page, frame } = await hostOf("/ab", false);
    for (const name of ["a", "b"]) await expect.poll(brandOf(frame(name))).toContain(`Customer ${name.toUpperCase()}`);
    for (const name of ["a", "b"]) {
      const inner = page.frame(name)!;
      await Promise.all([inner.waitForNavigation(), inner.evaluate("location.reload()")]);
      await expect.poll(brandOf(frame(name))).toContain(`Customer ${name.toUpperCase()}`);
    }
  });

  test("is its own history entry's, beside another in one tab", async () => {
    const page = await openPage(site.browser, (await linkOf("Customer A")).replace("#", "/endpoints#"));
    const shows = (name: string) => expect.poll(brandOf(page)).toContain(name);
    await shows("Customer A");
    // Only the fragment differs, so the page is not loaded again.
    await page.goto((await linkOf("Customer B")).replace("#", "/endpoints#"));
    await shows("Customer B");
    await page.goBack();
    await shows("Customer A");
    await page.reload();
    await shows("Customer A");
    await page.goForward();
    await shows("Customer B");
    expect(page.url()).not.toContain("token");
    await page.goto(`${site.url}/portal/messages`);
    await userOf(page).see("You are signed out");
  });

  test("that is read-only shows no token of a URL or an answer, and no title has a login", async () => {
    const headers = { Authorization: "Bearer s3cret-header" };
    const { app, change, publish, arrived, receiver } = await customer(site.hooks, { headers }, (arrival) =>
      arrival.response.end(`You sent ${arrival.headers.authorization} to ${arrival.path}`),
    );
    await change({ url: `${receiver.url.replace("//", "//user:s3cret-login@")}/in?code=s3cret-code` });
    const id = await publish();
    await arrived();

    const open = async (access: object, path: string) =>
      openPage(site.browser, (await site.hooks.portal.access(app, access)).url.replace("#", `${path}#`));
    const page = await open({ readOnly: true }, `/messages/${id}`);
    await page.getByRole("button", { name: /Attempt 1 200/ }).click();
    await userOf(page).see("You sent ******** to /in?code=********");
    expect(await page.content()).not.toContain("s3cret");

    const full = await open({}, "/endpoints/main");
    await expect.poll(() => full.title()).toBe(`${receiver.url}/in · Webhooks`);
  });
});
