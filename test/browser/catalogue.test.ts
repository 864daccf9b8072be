import { describe, expect, test } from "vitest";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { TOKEN } from "../support/http.js";
import { MARKUP, userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";

describe.runIf(HAS.chromium)("the public catalogue", () => {
  const site = shareBrowser();

  test("the operator switches it on, a stranger reads it, and the operator switches it off", async () => {
    const text = JSON.stringify(MARKUP);
    const schema = `{"properties":{"id":{"type":"integer","description":${text}}},"examples":[{"id":9007199254740993}]}`;
    const older = `{"version":"2025-01","schema":{"properties":{"number":{"type":"string"}}}}`;
    const newer = `{"version":"2026-01","schema":${schema},"downgrade":"function downgrade() { return {}; }"}`;
    await site.call("PUT", "/event-type/invoice.paid", `{"description":${text},"versions":[${older},${newer}]}`);
    await site.hooks.eventTypes.create({ name: "user.created", description: "Someone signed up.", deprecated: true });
    await site.hooks.eventTypes.create({ name: "unreleased", featureFlags: ["beta"] });
    await site.hooks.branding.set({ name: "Example Billing", color: "#1a56db" });

    const page = await openPage(site.browser, `${site.url}/portal/catalogue`);
    const stranger = userOf(page);
    await stranger.see("This catalogue is not public");

    const dashboard = await openPage(site.browser, `${site.url}/event-types#token=${TOKEN}`);
    async function setPublic(isPublic: boolean): Promise<void> {
      const operator = userOf(dashboard);
      await operator.press("Public page");
      await dashboard.getByLabel("Anyone may read the catalogue").setChecked(isPublic);
      await dashboard.getByLabel("You publish events as").selectOption("data");
      await operator.see(`${site.url}/portal/catalogue`);
      await operator.press("Save changes");
      await operator.see(`The catalogue is ${isPublic ? "public" : "private"}.`);
      await page.reload();
    }
    await setPublic(true);
    await page.getByRole("cell", { name: MARKUP }).waitFor();
    const shown = await page.locator("body").innerText();
    for (const part of ["Example Billing", '"id": 9007199254740993', "webhook-signature", "are under data"])
      expect(shown).toContain(part);
    expect(shown).not.toContain("unreleased");
    await expectAccessible(page);
    await page.getByLabel("Version").selectOption("2025-01");
    await page.getByRole("cell", { name: "number" }).waitFor();
    await page.getByRole("link", { name: "user.created" }).click();
    await stranger.see("Deprecated");
    const href = await page.getByRole("link", { name: "OpenAPI document" }).getAttribute("href");
    expect(await (await fetch(site.url + href)).json()).toMatchObject({ openapi: "3.1.0" });
    await page.setViewportSize(PHONE.viewport);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);

    await setPublic(false);
    await stranger.see("This catalogue is not public");
  });
});
