import { createServer } from "node:http";
import express from "express";
import { chromium } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { type ApiPart, createApi } from "../../src/api/index.js";
import { expectAccessible, openPage } from "../support/browser.js";
import { authenticate, BASE_PATH, HOSTS, listening } from "../support/host-servers.js";
import { openInstance } from "../support/instance.js";
import { userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";
import { findProgram } from "../support/programs.js";
import { share } from "../support/shared.js";

describe.runIf(HAS.chromium)("mounted in a host", () => {
  const site = share(async (atEnd) => {
    const { hooks } = await openInstance({}, atEnd);
    const api = await createApi(hooks, {
      basePath: BASE_PATH,
      expose: ["portal", "dashboard", "ingest"],
      authenticate,
    });
    const browser = await chromium.launch({ executablePath: findProgram("chromium") });
    atEnd(() => browser.close());
    return { hooks, api, browser };
  });

  test.each(Object.keys(HOSTS))("the portal works in an iframe on a settings page of %s", async (name) => {
    const { hooks, api, browser } = site;
    await hooks.apps.create({ uid: name, name });
    const url = await HOSTS[name](api, onTestFinished, async () => (await hooks.portal.access(name)).url);
    const page = await openPage(browser, `${url}/settings`);
    const { see, follow, field, press } = userOf(page.frameLocator("iframe"));
    await see("No endpoints yet");
    await follow("Add endpoint");
    await field("Endpoint URL").fill("http://127.0.0.1:9/in");
    await press("Add endpoint");
    await follow("Signing");
    const [endpoint] = (await hooks.endpoints.list(name)).data;
    const frame = page.frames()[1];
    expect(frame.url()).toContain(`${url}${BASE_PATH}/portal/endpoints/${endpoint.id}`);
    await Promise.all([frame.waitForNavigation(), frame.evaluate("location.reload()")]);
    await see("127.0.0.1:9/in");
  });

  test("the dashboard takes its person from the host's sign-in, and offers none of its own", async () => {
    const { hooks, api, browser } = site;
    await hooks.apps.create({ uid: "initech", name: "Initech" });
    const url = await HOSTS.express(api, onTestFinished);
    const page = await openPage(browser, url + BASE_PATH);
    const { see, follow, press, button } = userOf(page);
    await see("You are not signed in");
    expect(await page.locator("input").count()).toBe(0);
    await expectAccessible(page);

    await page.context().addCookies([{ name: "role", value: "admin", url }]);
    await page.reload();
    await see("Support desk");
    expect(await button("Sign out").count()).toBe(0);
    await follow("Applications");
    await follow("Initech");
    await press("Customer portal");
    await press("Create link");
    await see(`${url}${BASE_PATH}/portal#token=hwc_`);
    expect((await hooks.audit.list({ limit: 1 })).data[0]).toMatchObject({
      action: "portal.link.create",
      actor: { kind: "person", id: "user_admin" },
    });

    await page.context().clearCookies();
    await page.reload();
    await see("You are not signed in");
  });

  test.each<[ApiPart[], string | undefined]>([
    [["dashboard", "api"], "https://shop.test"],
    [["dashboard"], undefined],
  ])("with %j and the public URL %s, each address on show is of a mount that serves it", async (expose, publicUrl) => {
    const { hooks } = await openInstance({ publicUrl });
    await createApi(hooks, { basePath: "/hooks" });
    const office = await createApi(hooks, {
      basePath: "/office",
      expose,
      authenticate: () => ({ id: "staff", role: "admin" }),
    });
    const url = await listening(createServer(express().use(office.node)), onTestFinished);
    const [portal, api] = [`${publicUrl ?? url}/hooks`, expose.includes("api") ? `${url}/office` : "$HOOKWRIGHT_URL"];
    const page = await openPage(site.browser, `${url}/office/`);
    const { press, shown } = userOf(page);
    expect.soft(await shown("Shell")).toContain(`curl ${api}/api/v1/app/`);

    await page.goto(`${url}/office/event-types`);
    await press("Public page");
    expect.soft(await page.getByText("/portal/catalogue").textContent()).toBe(`${portal}/portal/catalogue`);

    const app = await hooks.apps.create({ name: "Acme" });
    const source = await hooks.sources.create({ type: "generic-webhook" });
    const ofApp = await hooks.endpoints.create(app.id, { kind: "poller" });
    const ofSource = await hooks.sources.endpoints.create(source.id, { kind: "poller" });
    for (const [path, wanted] of [
      [`apps/${app.id}/endpoints/${ofApp.id}`, `"${portal}/api/v1/app/${app.id}/poller/`],
      [`sources/${source.id}/endpoints/${ofSource.id}`, `"${api}/ingest/api/v1/source/${source.id}/poller/`],
    ]) {
      await page.goto(`${url}/office/${path}/secret`);
      expect.soft(await shown("Shell")).toContain(wanted);
    }
  });
});
