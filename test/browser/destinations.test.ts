import { describe, expect, test } from "vitest";
import { defineDestination, type OutgoingMessage, PermanentError } from "../../src/index.js";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { TOKEN } from "../support/http.js";
import { MARKUP, userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";

const TEXTS = { type: "array", items: { type: "string" } } as const;
const PASSWORD = " open sesame ";

const stored: { config: object; message: OutgoingMessage }[] = [];

const shelf = defineDestination({
  kind: "shelf",
  title: "A shelf",
  guarded: true,
  config: {
    type: "object",
    properties: {
      hosts: { anyOf: [{ type: "string" }, TEXTS], title: "Hosts" },
      name: { type: "string", title: "Shelf", description: MARKUP, pattern: "^[a-z]+$", examples: ["orders"] },
      password: { type: "string", title: "Password", writeOnly: true },
      key: { type: "string", title: "Private key", writeOnly: true, "x-multiline": true },
      note: { type: "string", title: "Note", "x-multiline": true },
      copies: { type: "integer", title: "Copies", minimum: 1, default: 2 },
      durable: { type: "boolean", title: "Durable", default: true },
      level: { enum: [1, 2], title: "Level" },
      labels: { ...TEXTS, title: "Labels" },
    },
    required: ["hosts", "name", "password"],
  },
  describe: ({ name }) => `https://shelves.example/${name}`,
  setup: (ownerId) => ({ "Shelf owner": `owner-${ownerId}` }),
  open: (config) => ({
    async test() {
      if (config.password !== PASSWORD) throw new Error(`The shelf is locked. ${MARKUP}`);
    },
    async send(message) {
      if (message.type === "too.large") throw new PermanentError("It is too large for the shelf.");
      return `slot-${stored.push({ config, message })}`;
    },
  }),
});

const attic = defineDestination({
  kind: "attic",
  title: "The attic",
  config: { type: "object", properties: { box: { type: "string" } } },
  open: () => ({ send: async () => {} }),
});

describe.runIf(HAS.chromium)("endpoints of a kind that has a config", () => {
  const site = shareBrowser({ destinations: [shelf, attic], customerKinds: ["http", "shelf"] });
  const config = { hosts: "a", name: "orders", password: PASSWORD };

  async function portalOf(uid: string, path: string, options = {}) {
    const { token } = await site.hooks.portal.access(uid, {});
    return openPage(site.browser, `${site.url}/portal${path}#token=${token}`, options);
  }

  test("a customer on a phone fills in a kind's form, tests the connection, and sees a test event's id", async () => {
    const { id: appId } = await site.hooks.apps.create({ uid: "acme", name: "Acme" });
    const page = await portalOf("acme", "/endpoints/new", PHONE);
    const { field, press, see, finish, follow, shown } = userOf(page);
    await field("Kind").selectOption("A shelf");
    expect(await field("Kind").locator("option").allTextContents()).toEqual(["Send to a URL", "A shelf"]);
    await see(`owner-${appId}`);
    expect(await page.getByText(/Endpoint URL|Custom headers|After a 4xx/).count()).toBe(0);

    await field("Hosts").fill("a:1\n b:2\n");
    await field("Shelf").fill("Orders");
    await field("Password").fill("wrong one");
    await field("Private key").fill("one\ntwo\n");
    await field("Copies").fill("0");
    await field("Durable").uncheck();
    await field("Level").selectOption("2");
    await field("Labels").fill("red, white");
    await press("Test connection");
    for (const name of ["name", "copies"]) await page.locator(`[data-field="config.${name}"] .field-error`).waitFor();
    await field("Shelf").fill("orders");
    await field("Copies").fill("3");
    await press("Test connection");
    await see(`The shelf is locked. ${MARKUP}`);
    await field("Password").fill(PASSWORD);
    await press("Test connection");
    await see("The connection works.");
    await expectAccessible(page);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
    expect((await site.hooks.endpoints.list("acme")).data).toEqual([]);

    await press("Add endpoint");
    await press("Send test event");
    await finish("Send");
    await page.getByRole("button", { name: /Attempt 1 Delivered/ }).click();
    expect(await shown("Its id at the destination")).toBe(`slot-${stored.length}`);
    expect(await page.locator(".timeline").innerText()).not.toMatch(/\b200\b(?! ms)|Request/);
    expect(stored.at(-1)?.config).toEqual({
      hosts: ["a:1", "b:2"],
      name: "orders",
      password: PASSWORD,
      key: "one\ntwo\n",
      copies: 3,
      durable: false,
      level: 2,
      labels: ["red, white"],
    });

    await site.hooks.publish("acme", { type: "too.large", data: {} });
    await site.hooks.drain(10_000);
    await follow("https://shelves.example/orders");
    await see("Stored, and never shown");
    await follow("Attempts");
    await follow("too.large");
    await see("The destination can never take this message");
    expect(await shown("Error")).toBe("It is too large for the shelf.");
    expect(await page.locator("img, body script").count()).toBe(0);
  });

  test("the operator's edit keeps a secret that is not typed again, and removes what is emptied", async () => {
    await site.hooks.apps.create({ uid: "edited", name: "Edited" });
    const more = { key: "a key", note: "one\r\ntwo", labels: ["red"], level: 1 };
    await site.hooks.endpoints.create("edited", { uid: "main", kind: "shelf", config: { ...config, ...more } });
    const page = await openPage(site.browser, `${site.url}/apps/edited/endpoints/main/edit#token=${TOKEN}`);
    const { field, press, see, follow, shown } = userOf(page);
    await field("Shelf").fill("returns");
    await field("Labels").fill("");
    await field("Level").selectOption("None");
    await field("Remove “Private key”").check();
    await press("Save changes");
    await see("The endpoint has been saved.");
    await press("Test connection");
    await see("The connection works.");
    await expectAccessible(page);
    await site.hooks.publish("edited", { type: "order.returned", data: { total: 1 } });
    await site.hooks.drain(10_000);
    expect(stored.at(-1)?.config).toEqual({ ...config, name: "returns", note: more.note, copies: 2, durable: true });

    await follow("Signing");
    await see("Verify messages");
    await follow("Transformation");
    await page.getByRole("option", { name: /order.returned/ }).waitFor({ state: "attached" });
    await press("Run script");
    expect(await shown("Headers that would be sent")).toMatch(/^content-type: /);
  });

  test("each of our own kinds has a control for every field, so that none is typed as JSON", async () => {
    const { id } = await site.hooks.apps.create({ name: "Every kind" });
    const page = await openPage(site.browser, `${site.url}/apps/${id}/endpoints/new#token=${TOKEN}`);
    const { field, follow } = userOf(page);
    async function expectControls(kinds: { kind: string; config: { properties: object } | null }[]) {
      for (const { kind, config } of kinds) {
        await field("Kind").selectOption(kind);
        expect(await page.locator('[data-field^="config."]').count(), kind).toBe(
          Object.keys(config?.properties ?? {}).length,
        );
        expect(await page.getByText("Write it as JSON").count(), kind).toBe(0);
      }
    }
    await expectControls(await site.hooks.endpoints.listKinds(id));
    await follow("Inputs");
    await userOf(page).press("Discard");
    await follow("New input");
    await expectControls(await site.hooks.inputs.listKinds());
  });

  test("a customer must give the secrets again to move an endpoint, and cannot move one of the sender's kinds", async () => {
    await site.hooks.apps.create({ uid: "moved", name: "Moved" });
    await site.hooks.endpoints.create("moved", { uid: "main", kind: "shelf", config });
    await site.hooks.endpoints.create("moved", { uid: "up", kind: "attic", config: { box: "7" } });
    const page = await portalOf("moved", "/endpoints/main/edit");
    const { field, press, see, follow } = userOf(page);
    await field("Hosts").fill("elsewhere");
    await press("Save changes");
    await page.locator('[data-field="config.password"]').getByText("Must be given again").waitFor();
    await field("Password").fill("another");
    await press("Save changes");
    await see("elsewhere");

    await follow("Endpoints");
    await follow("Endpoint up");
    await follow("Edit");
    await see("Only the sender can change where this endpoint's messages go.");
    await field("Description").fill("Old things");
    await press("Save changes");
    await page.locator(".description").getByText("Old things").waitFor();
    expect((await site.hooks.endpoints.get("moved", "up")).config).toEqual({ box: "7" });
  });
});
