import { describe, expect, test } from "vitest";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { TOKEN } from "../support/http.js";
import { startSmtp } from "../support/mail.js";
import { userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";
import { startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";

describe.runIf(HAS.chromium)("telling people", () => {
  const smtp = share((atEnd) => startSmtp({}, atEnd));
  const site = shareBrowser(() => smtp.options);
  const mailTo = (address: string) => smtp.mails.find(({ recipients }) => recipients.includes(address));

  test("a customer gives a contact in the portal, is mailed when the endpoint is disabled, and removes it", async () => {
    const { hooks } = site;
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    const { token } = await hooks.portal.access("acme", {});
    const page = await openPage(site.browser, `${site.url}/portal/endpoints/new#token=${token}`, PHONE);
    const { field, press, see, follow } = userOf(page);
    await field("Endpoint URL").fill((await startReceiver(() => 410)).url);
    await field("Contact email").fill("dev@customer.example");
    await expectAccessible(page);
    await press("Add endpoint");
    await see("dev@customer.example");

    await hooks.publish("acme", { type: "invoice.paid", payload: {} });
    await hooks.drain(20_000);
    expect(mailTo("dev@customer.example").subject).toContain("has been disabled");
    await page.reload();
    await follow("Edit");
    await field("Contact email").fill("");
    await press("Save changes");
    await expect.poll(async () => (await hooks.endpoints.list("acme")).data[0]!.contactEmail).toBeNull();
  });

  test("an operator adds an email endpoint, and the link in its alert opens the endpoint concerned", async () => {
    const { hooks } = site;
    const page = await openPage(site.browser, `${site.url}/operational/endpoints/new#token=${TOKEN}`);
    const { field, press, see } = userOf(page);
    await field("Kind").selectOption("Slack");
    await field("Webhook URL").waitFor();
    await field("Kind").selectOption("Email");
    await field("Send to").fill("oncall@ops.example");
    await press("Test connection");
    await see("The connection works.");
    await expectAccessible(page);
    await press("Add endpoint");
    await page.waitForURL(/endpoints\/ep_/);

    await hooks.apps.create({ uid: "shop", name: "Shop" });
    await hooks.endpoints.create("shop", { url: (await startReceiver(() => 410)).url, description: "Orders feed" });
    await hooks.publish("shop", { type: "invoice.paid", payload: {} });
    await hooks.drain(20_000);
    const { text } = smtp.mails.find(({ subject }) => subject.includes("1 endpoint has been disabled"));
    await page.goto(/Open the endpoint: (\S+)/.exec(text)![1]!);
    await page.getByText("Orders feed").first().waitFor();
  });
});
