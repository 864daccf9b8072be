import { createServer } from "node:http";
import Provider from "oidc-provider";
import { Webhook } from "svix";
import { expect, onTestFinished, test, vi } from "vitest";
import { expectAccessible, openPage, shareBrowser } from "../support/browser.js";
import { userOf } from "../support/pages.js";
import { listen, startReceiver } from "../support/receiver.js";
import { start } from "./brokers/aws.js";

vi.setConfig({ hookTimeout: 120_000 });

const CLIENT = { client_id: "acme-webhooks", client_secret: "a secret+with/odd:characters%" };
const SCOPE = "webhooks:write";

const site = shareBrowser({ customerKinds: ["http", "poller", "sqs"] });

/** Starts the customer's authorization server, which gives tokens to one client. */
async function startIssuer() {
  const server = createServer();
  const url = `http://127.0.0.1:${(await listen(server)).port}`;
  // The provider would warn that it keeps its data in memory.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [{ ...CLIENT, grant_types: ["client_credentials"], response_types: [], redirect_uris: [] }],
    scopes: [SCOPE],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    ttl: { ClientCredentials: 600 },
  });
  warn.mockRestore();
  server.on("request", provider.callback());
  const accepts = async (authorization = "") =>
    (await provider.ClientCredentials.find(authorization.replace(/^Bearer /, "")))?.scope === SCOPE;
  return { tokenUrl: `${url}/token`, accepts };
}

test("a customer adds an OAuth endpoint and an SQS queue in the portal, and both get a test event", async () => {
  const aws = await start();
  onTestFinished(() => aws.stop());
  const queue = await aws.target("acme", {});
  const issuer = await startIssuer();
  const receiver = await startReceiver(async ({ headers }) =>
    (await issuer.accepts(headers.authorization)) ? 204 : 401,
  );
  await site.hooks.apps.create({ uid: "acme", name: "Acme" });
  const { token } = await site.hooks.portal.access("acme", {});
  const page = await openPage(site.browser, `${site.url}/portal#token=${token}`);
  page.setDefaultTimeout(60_000);
  const { follow, field, press, finish, see, shown } = userOf(page);

  /** Sends a test event from an endpoint's page, and gives the line of its first attempt once that has this result. */
  async function testEvent(result: string) {
    await press("Send test event");
    await finish("Send");
    const attempt = page.getByRole("button", { name: `Attempt 1 ${result}` });
    await attempt.waitFor();
    return attempt;
  }

  await follow("Add endpoint");
  await field("Endpoint URL").fill(receiver.url);
  await press("Add endpoint");
  await follow("Authentication");
  await press("Set up OAuth");
  await field("Token URL").fill(issuer.tokenUrl);
  await field("Client id").fill(CLIENT.client_id);
  await field("Client secret").fill("mistyped");
  await field("Scopes").fill(SCOPE);
  await finish("Save");
  await testEvent("OAuth error");
  expect(await shown("Error")).toContain("invalid_client");
  expect(receiver.arrivals).toEqual([]);
  await expectAccessible(page);

  await follow(receiver.url);
  await follow("Authentication");
  await press("Change OAuth");
  await field("Client secret").fill(CLIENT.client_secret);
  await finish("Save");
  await testEvent("204");

  await follow("Endpoints");
  await follow("Add endpoint");
  await field("Kind").selectOption("Amazon SQS");
  await see("External ID");
  const { queueUrl, region, accessKeyId, secretAccessKey, endpointUrl } = queue.config;
  await field("Queue URL").fill(`${queueUrl}-mistyped`);
  await field("Region").fill(region);
  await field("Access key ID").fill(accessKeyId);
  await field("Secret access key").fill(secretAccessKey);
  await field("Endpoint URL").fill(endpointUrl);
  await press("Test connection");
  await see("The connection failed.");
  await expectAccessible(page);
  await field("Queue URL").fill(queueUrl);
  await press("Test connection");
  await see("The connection works.");
  expect(await queue.read()).toEqual([]);
  await press("Add endpoint");
  await follow("Signing");
  await press("Reveal");
  const secret = (await page.getByText(/^whsec_/).textContent())!;
  await (await testEvent("Delivered")).click();

  const [stored, ...others] = await queue.read();
  expect(others).toEqual([]);
  expect(await shown("Its id at the destination")).toBe(stored.id);
  expect(new Webhook(secret).verify(stored.body, stored.headers)).toEqual(
    JSON.parse(String(receiver.arrivals[0].body)),
  );
  await expectAccessible(page);
  await follow("Endpoints");
  await see("Amazon SQS");
  await expectAccessible(page);
});
