import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { SOURCE_TYPES } from "../../src/receiving/reading/source-types.js";
import { sign } from "../../src/signatures/index.js";
import { SOURCE_TYPES as OFFERED, providerOf } from "../../web/src/operator/sources/providers.js";
import { standInSecret } from "../../web/src/operator/sources/stand-in.js";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { caller, TOKEN } from "../support/http.js";
import { HAS } from "../support/parts.js";
import { startReceiver } from "../support/receiver.js";

const HOSTILE = '<img src=x onerror="alert(1)">';

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const follow = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).first().click();
const fill = (page: Page, label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);
const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();

/** Presses a button of the open dialog, and waits for it to close. */
async function finish(page: Page, name: string) {
  await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

describe.runIf(HAS.chromium)("the dashboard", () => {
  const site = shareBrowser();
  const open = (path: string, options = {}) => openPage(site.browser, `${site.url}${path}#token=${TOKEN}`, options);

  test("is served under a strict policy, and only the portal may be framed", async () => {
    const get = (path: string) => fetch(site.url + path, { headers: { accept: "text/html" } });
    const page = await get("/apps/acme/messages");
    expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'.*frame-ancestors 'none'$/);
    expect(page.headers.get("content-security-policy")).not.toMatch(/unsafe|http|\*/);
    expect(page.headers.get("referrer-policy")).toBe("no-referrer");
    expect((await get("/portal/endpoints")).headers.get("content-security-policy")).not.toContain("frame-ancestors");

    const script = await get(/\/assets\/[\w-]+\.js/.exec(await page.text())![0]);
    expect(Object.fromEntries(script.headers)).toMatchObject({
      "cache-control": expect.stringContaining("immutable"),
      "content-encoding": "gzip",
      "x-content-type-options": "nosniff",
    });
    await script.arrayBuffer();
    for (const path of ["/api/v1/nothing", "/ingest/nothing", "/assets/nothing.js"])
      expect(await (await get(path)).json()).toMatchObject({ code: "not_found" });
  });

  test("leads from signing in to a first application, its portal link and its deletion", async () => {
    const page = await openPage(site.browser, site.url);
    await fill(page, "Token", "wrong");
    await button(page, "Sign in").click();
    await see(page, "This token is unknown");
    await fill(page, "Token", TOKEN);
    await page.keyboard.press("Enter");
    await see(page, "Send webhooks");
    await expectAccessible(page);

    await button(page, "New application").click();
    await fill(page, "Name", HOSTILE);
    await fill(page, "Uid", "not a uid");
    await page.keyboard.press("Enter");
    await page.locator("[name=uid][aria-invalid=true]:focus").waitFor();
    await expectAccessible(page);
    await fill(page, "Uid", "first");
    await finish(page, "Create application");
    await page.getByRole("heading", { name: HOSTILE }).waitFor();
    expect(await page.locator("main img").count()).toBe(0);

    await button(page, "Customer portal").click();
    await page.getByLabel("Read-only").check();
    await button(page, "Create link").click();
    const link = await page.getByRole("link", { name: "Open the portal" }).getAttribute("href");
    const whoami = await caller(site.url, link!.split("#token=")[1])("GET", "/whoami");
    expect(whoami.json).toMatchObject({ kind: "portal", readOnly: true, app: { uid: "first" } });
    await page.keyboard.press("Escape");

    await follow(page, "Settings");
    await fill(page, "Rate limit", "25");
    await button(page, "Save changes").click();
    await see(page, "Saved.");
    expect(await site.hooks.apps.get("first")).toMatchObject({ name: HOSTILE, throttleRate: 25 });
    await button(page, "Delete application").click();
    await fill(page, "Type delete to confirm", "delete");
    await finish(page, "Delete for good");
    await see(page, "No applications yet");
  });

  test("shows a blocked key with its remedy, and finds the message by its id", async () => {
    let status = 500;
    const receiver = await startReceiver(() => status);
    await site.hooks.apps.create({ uid: "acme", name: HOSTILE });
    await site.hooks.endpoints.create("acme", { url: receiver.url, retrySchedule: [] });
    const { id } = await site.hooks.publish("acme", { type: "invoice.paid", payload: {}, orderingKey: "cus_1" });
    const state = async () => (await site.hooks.deliveries.listByMessage("acme", id)).data[0]?.status;
    await expect.poll(state).toBe("failed");
    site.clock.jump(60_000);

    const page = await open("/");
    await see(page, "Key cus_1 is blocked");
    expect(page.url()).toBe(`${site.url}/`);
    await expectAccessible(page);
    status = 200;
    await button(page, "Resend").click();
    await expect.poll(state).toBe("delivered");

    await page.keyboard.press("/");
    await page.getByRole("searchbox").fill(id);
    await page.keyboard.press("Enter");
    await page.waitForURL(`**/messages/${id}`);
  });

  test("gives a new source its URL before its secret, and shows what arrives, on a phone", async () => {
    const page = await open("/sources/new", PHONE);
    await follow(page, "Stripe");
    await fill(page, "Uid", "stripe");
    await button(page, "Create source").click();
    const url = await page.locator(".copyable.boxed code").innerText();
    await expectAccessible(page);
    const tab = async (name: string) => (await page.locator(".tabs").getByText(name).boundingBox())!;
    const [first, current] = [await tab("Endpoints"), await tab("Setup")];
    expect((await tab("Settings")).y).toBe(first.y);
    expect(current.x + current.width).toBeLessThan(PHONE.viewport.width);

    const secret = "whsec_the_real_one";
    const body = JSON.stringify({ id: "evt_1", type: "invoice.paid", created: 1, data: { object: { id: "in_1" } } });
    const headers = await sign({ scheme: "stripe", secret, body, id: "evt_1", now: new Date(site.clock.now()) });
    const send = async () => (await fetch(url, { method: "POST", body, headers })).status;
    expect(await send()).toBe(401);
    await fill(page, "Signing secret", secret);
    await button(page, "Save the secret").click();
    await see(page, "The secret is saved.");
    expect(await send()).toBe(200);
    expect((await site.hooks.sources.get("stripe")).metadata).toEqual({});

    await follow(page, "Rejections");
    await page.getByRole("row").getByText("127.0.0.1").waitFor();
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);

    await follow(page, "Settings");
    await page.getByText("How events are read").click();
    await fill(page, "Resource", "/data/object/customer");
    await button(page, "Save changes").click();
    await expect.poll(async () => (await site.hooks.sources.get("stripe")).keyPointer).toBe("/data/object/customer");
    expect(await send()).toBe(200);

    await button(page, "Read-only portal").click();
    await button(page, "Create link").click();
    const link = await page.getByRole("link", { name: "Open the portal" }).getAttribute("href");
    const whoami = () => caller(site.url, link!.split("#token=")[1])("GET", "/whoami");
    expect((await whoami()).json).toMatchObject({ readOnly: true, source: { uid: "stripe" } });
    await page.keyboard.press("Escape");
    await button(page, "Expire all links").click();
    await finish(page, "Expire all");
    await expect.poll(async () => (await whoami()).status).toBe(401);
  });

  test("offers every type of source, and a stand-in secret that each accepts", async () => {
    expect([...OFFERED, "stych"].toSorted()).toEqual(SOURCE_TYPES.toSorted());
    for (const type of SOURCE_TYPES.filter((type) => providerOf(type).origin === "later" && providerOf(type).secret)) {
      const customScheme = type === "custom" ? { signatureHeader: "x-signature" } : null;
      const made = await site.call("POST", "/source", {
        type,
        customScheme,
        config: { secret: await standInSecret(type) },
      });
      expect(made.status, `${type}: ${made.text}`).toBe(201);
    }
  });

  test("imports an event type, adds versions and retires one", async () => {
    const page = await open("/event-types");
    await button(page, "Import OpenAPI").click();
    const spec = { openapi: "3.1.0", webhooks: { "order.made": { post: { description: HOSTILE } } } };
    await fill(page, "Or paste the document", JSON.stringify(spec));
    await button(page, "Preview").click();
    await see(page, "creates or changes 1 type: order.made");
    await finish(page, "Import");
    await follow(page, "order.made");

    await button(page, "Add a version").click();
    await fill(page, "Version", "2025-01");
    await finish(page, "Add version");
    await button(page, "Add a version").click();
    await fill(page, "Version", "2026-01");
    await fill(page, "Downgrade to 2025-01", "function other() {}");
    await button(page, "Add version").click();
    await page.locator("[name$=downgrade][aria-invalid=true]").waitFor();
    await fill(page, "Downgrade to 2025-01", "function downgrade(data) { return data; }");
    await finish(page, "Add version");

    await button(page, "1 endpoint").click();
    await page.getByRole("dialog").getByRole("link", { name: "acme" }).waitFor();
    await page.keyboard.press("Escape");
    await button(page, "Retire 2026-01").click();
    await finish(page, "Retire");
    await expectAccessible(page);
    expect(await site.hooks.eventTypes.get("order.made")).toMatchObject({
      description: HOSTILE,
      versions: [{ retired: false }, { retired: true }],
    });
  });

  test("sets the branding, and signs out when its own token is revoked", async () => {
    const page = await open("/branding");
    await fill(page, "Name", "Ledgerly");
    await fill(page, "Colour", "#ffd400");
    const choose = (buffer: Buffer) =>
      page.locator("[type=file]").first().setInputFiles({ name: "logo.svg", mimeType: "image/svg+xml", buffer });
    await choose(Buffer.alloc(96 * 1024));
    await see(page, "logo.svg is larger than 95 KiB.");
    const svg = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg"/>'.padEnd(95 * 1024));
    await choose(svg);
    await button(page, "Remove").waitFor();
    const logo = `data:image/svg+xml;base64,${svg.toString("base64")}`;
    await button(page, "Save changes").click();
    await see(page, "Saved.");
    expect((await site.call("GET", "/branding")).json).toEqual({
      name: "Ledgerly",
      logo,
      darkLogo: null,
      color: "#ffd400",
    });

    await follow(page, "Tokens");
    await button(page, "New token").click();
    await fill(page, "Name", "laptop");
    await page.getByRole("radio", { name: /^Admin/ }).check();
    await button(page, "Create token").click();
    const token = await page.locator(".copyable.boxed code").innerText();
    await finish(page, "Done");
    await page.goto(`${site.url}/tokens#token=${token}`);
    await button(page, "Revoke laptop").click();
    await finish(page, "Revoke");
    await see(page, "Sign in again");
  });
});
