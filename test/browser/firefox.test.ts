import { type Frame, launch, type Page } from "puppeteer-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { startApi, TOKEN } from "../support/http.js";
import { HAS } from "../support/parts.js";
import { findProgram } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";

// Playwright drives only its own build of Firefox, so these tests use Puppeteer.

function userOf(place: Page | Frame) {
  const find = (selector: string) => place.locator(selector).setTimeout(30_000);
  const named = (path: string, name: string) => find(`::-p-xpath(${path}[normalize-space()="${name}"])`);
  return {
    find,
    press: (name: string) => named("//button", name).click(),
    confirm: (name: string) => named("//dialog//button", name).click(),
    follow: (name: string) => named("//a", name).click(),
    see: (text: string) => expect.poll(() => place.evaluate("document.body.innerText")).toContain(text),
  };
}

describe.runIf(HAS.firefox)("in Firefox", () => {
  const site = share(async (atEnd) => {
    // Whatever Firefox would ask of other hosts goes to this proxy, which refuses it.
    const { port } = await startReceiver(() => 403, undefined, atEnd);
    const proxy = { type: 1, http: "127.0.0.1", http_port: port, ssl: "127.0.0.1", ssl_port: port };
    const browser = await launch({
      browser: "firefox",
      executablePath: findProgram("firefox-esr"),
      defaultViewport: { width: 1280, height: 1200 },
      extraPrefsFirefox: Object.fromEntries(Object.entries(proxy).map(([name, to]) => [`network.proxy.${name}`, to])),
    });
    atEnd(() => browser.close());
    return { ...(await startApi({}, atEnd)), browser };
  });

  async function open(url: string) {
    const [page, faults] = [await site.browser.newPage(), [] as unknown[]];
    page.on("pageerror", (error) => void faults.push(error));
    onTestFinished(() => expect(faults).toEqual([]));
    await page.goto(url);
    return page;
  }

  test("a customer adds an endpoint in another site's iframe, and catches it up after an outage", async () => {
    const { hooks } = site;
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    const html = `<iframe src="${(await hooks.portal.access("acme")).url}" width="1200" height="1100"></iframe>`;
    const host = await startReceiver(({ response }) => void response.setHeader("content-type", "text/html").end(html));
    const page = await open(`http://localhost:${host.port}/`);
    const { find, press, confirm, follow, see } = userOf(
      await page.waitForFrame((frame) => frame.url().includes("/portal")),
    );
    const receiver = await startReceiver(() => 422);

    await follow("Add endpoint");
    await find("[name=url]").fill(receiver.url);
    await press("Add endpoint");
    await see("Send test event");
    const { id } = await hooks.publish("acme", { type: "invoice.paid", data: {} });
    await expect.poll(async () => (await hooks.messages.get("acme", id)).state).toBe("failed");
    receiver.answer = () => 204;
    receiver.arrivals.length = 0;
    await press("Replay");
    await see("1 failed");
    await confirm("Catch up");
    await see("1 delivered.");
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
  });

  test("an operator signs in, finds a message by its payload, and tries a script in the editor", async () => {
    const { hooks } = site;
    await hooks.apps.create({ uid: "globex", name: "Globex" });
    await hooks.endpoints.create("globex", { uid: "main", url: (await startReceiver()).url });
    for (const name of ["Émile", "Nobody"]) await hooks.publish("globex", { type: "user.created", data: { name } });
    await drain(hooks);
    const page = await open(site.url);
    const { find, press, see } = userOf(page);

    await find("input[type=password]").fill(TOKEN);
    await press("Sign in");
    await see("Applications");
    await page.goto(`${site.url}/apps/globex/messages`);
    await see("Nobody");
    await find("main input[type=search]").fill("émile");
    await page.keyboard.press("Enter");
    await expect.poll(() => page.evaluate("document.body.innerText")).not.toContain("Nobody");
    await see("Émile");

    await page.goto(`${site.url}/apps/globex/endpoints/main/transformation`);
    await find('>>> .cm-content[aria-label="Code"]').click();
    await page.keyboard.down("Control");
    await page.keyboard.press("a");
    await page.keyboard.up("Control");
    await page.keyboard.type("const handler = w => w.no.such");
    await press("Run script");
    await see("TypeError at line 1");
  });
});
