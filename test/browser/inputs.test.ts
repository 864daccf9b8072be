import { describe, expect, test } from "vitest";
import { memoryBroker } from "../support/broker.js";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { customer } from "../support/customer.js";
import { TOKEN } from "../support/http.js";
import { MARKUP, userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";

describe.runIf(HAS.chromium)("the Inputs page", () => {
  const site = shareBrowser();

  test("an operator adds an input, mends it so that its refused record is published, pauses it and deletes it", async () => {
    const broker = memoryBroker();
    const { app, receiver } = await customer(site.hooks);
    broker.produce({ body: { kind: "order.paid" } }, { body: MARKUP });
    const page = await openPage(site.browser, `${site.url}/inputs#token=${TOKEN}`);
    const { follow, field, press, see, finish, shown } = userOf(page);
    await follow("New input");
    await field("Name").fill("orders");
    await field("Kind").selectOption("Memory");
    await field("password").fill("hunter2");
    await field("Each record is").selectOption("A bare payload");
    await field("Application").fill(app);
    await field("Event type comes from").selectOption("header");
    await field("Event type header").fill("x-type");
    await expectAccessible(page);
    await press("Add input");
    await see("is taken from the header x-type, which the record lacks");
    await expectAccessible(page);

    await follow("Edit input");
    await field("host").fill("there");
    await field("Event type comes from").selectOption("pointer");
    await field("Event type pointer").fill("/kind");
    await press("Save input");
    await expect.poll(() => broker.readers).toEqual([{ host: "there", password: "hunter2" }]);
    await press("Retry all");
    await finish("Retry");
    expect((await receiver.received(1))[0].text).toBe('{"kind":"order.paid"}');

    const row = page.getByRole("row", { name: "log@1" });
    await row.getByRole("button", { name: "View" }).click();
    expect(await shown("Data")).toBe(MARKUP);
    await finish("Close");
    await row.getByRole("button", { name: "Delete" }).click();
    await finish("Delete");
    await see("Nothing has been refused");

    await follow("Edit input");
    await field("Each record is").selectOption("publish");
    await press("Save input");
    await press("Pause reading");
    expect(await site.hooks.inputs.get("orders")).toMatchObject({ app: null, type: null });
    await see("This input is paused.");
    await expect.poll(() => broker.readers).toEqual([]);
    await press("Delete input");
    await finish("Delete input");
    await see("No inputs yet");
  });

  test("an input that cannot be read is on the overview, which leads to its error, also on a phone", async () => {
    const broker = memoryBroker();
    broker.fail(new Error(`The broker is down. ${MARKUP}`));
    await site.hooks.inputs.create({ ...broker.fields, name: "returns" });
    await expect.poll(async () => (await site.hooks.inputs.get("returns")).state).toBe("failing");
    const page = await openPage(site.browser, `${site.url}/#token=${TOKEN}`, PHONE);
    const { follow, see } = userOf(page);
    for (const [go, text] of [
      [() => follow("Input is failing"), "This input cannot be read."],
      [() => page.locator("main").getByRole("link", { name: "Inputs" }).click(), "New input"],
    ] as const) {
      await go();
      await see(text);
      await see(`The broker is down. ${MARKUP}`);
      await expectAccessible(page);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
    }
  });
});
