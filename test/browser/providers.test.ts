import { describe, expect, test } from "vitest";
import { expectAccessible, openPage, shareBrowser } from "../support/browser.js";
import { TOKEN } from "../support/http.js";
import { HAS } from "../support/parts.js";
import { post } from "../support/sources.js";

describe.runIf(HAS.chromium)("a new source in the dashboard", () => {
  const site = shareBrowser();

  async function search(text: string) {
    const page = await openPage(site.browser, `${site.url}/sources/new#token=${TOKEN}`);
    await page.getByRole("searchbox", { name: "Find a provider" }).fill(text);
    return { page, press: (name: string) => page.getByRole("button", { name, exact: true }).click() };
  }

  test("is found by name, and shows the token that its handshake brings", async () => {
    const { page, press } = await search("NOTI");
    await expect.poll(() => page.locator(".tiles a").allInnerTexts()).toEqual(["Notion"]);
    await expectAccessible(page);
    await page.locator(".tiles a").click();
    await press("Create source");
    await page.getByText("Waiting for the handshake").waitFor();
    const url = await page.locator(".copyable.boxed code").innerText();
    await post(url, { body: '{"verification_token":"secret_0123456789abcdef"}' });
    await page.getByText("secret_0123456789abcdef").waitFor();
    await expectAccessible(page);
  });

  test("takes a descriptor, shows its fault at the field, and keeps it when the settings are saved", async () => {
    const { page, press } = await search("no such sender");
    await page.getByRole("link", { name: "describe how yours signs" }).click();
    await page.getByLabel("Described by").selectOption("descriptor");
    await page.getByLabel("Signing secret", { exact: true }).fill("a-token");
    const descriptor = { signature: { algorithm: "bearer" }, event: { id: "/id" } };
    const field = page.getByLabel("Descriptor", { exact: true });
    await field.fill(JSON.stringify({ ...descriptor, event: { id: "id" } }));
    await press("Create source");
    await page.locator(".field-error").getByText("Descriptor: “event.id” reads nothing").waitFor();
    await expectAccessible(page);
    await field.fill(JSON.stringify(descriptor));
    await press("Create source");
    const url = await page.locator(".copyable.boxed code").innerText();
    await page.locator(".tabs").getByText("Settings").click();
    expect(JSON.parse(await page.locator("[name=descriptor]").inputValue())).toEqual(descriptor);
    await press("Save changes");
    await page.getByText("Saved.").waitFor();
    expect((await post(url, { body: '{"id":"e1"}', headers: { authorization: "Bearer a-token" } })).json.event_id).toBe(
      "e1",
    );
  });
});
