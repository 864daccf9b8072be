import { describe, expect, test } from "vitest";
import { expectAccessible, openPage, PHONE, shareBrowser } from "../support/browser.js";
import { makeCertificate } from "../support/certificate.js";
import { customer } from "../support/customer.js";
import { TOKEN } from "../support/http.js";
import { userOf } from "../support/pages.js";
import { HAS } from "../support/parts.js";
import { startReceiver } from "../support/receiver.js";

describe.runIf(HAS.chromium)("an endpoint's Authentication tab", () => {
  const site = shareBrowser({ resolver: async () => ["127.0.0.1"] });

  test("a customer on a phone sets up OAuth, changes it without the secrets, moves to a private key, and removes it", async () => {
    const { app, publish, receiver } = await customer(site.hooks);
    const issuer = await startReceiver(({ response }, index) => {
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ access_token: `access-${index}`, token_type: "Bearer", expires_in: 600 }));
    });
    /** Publishes an event, and gives the token request that it caused. */
    async function tokenRequest() {
      const count = receiver.arrivals.length + 1;
      await publish();
      await receiver.received(count);
      const { text, headers } = issuer.arrivals.at(-1)!;
      return { ...Object.fromEntries(new URLSearchParams(text)), key: headers["x-api-key"] } as Record<string, string>;
    }
    const { token } = await site.hooks.portal.access(app, {});
    const page = await openPage(site.browser, `${site.url}/portal/endpoints/main#token=${token}`, PHONE);
    const { follow, press, field, finish, see } = userOf(page);
    await follow("Authentication");
    await see("It needs an endpoint whose URL starts with https.");
    await press("Set up OAuth");
    await field("Token URL").fill("nowhere");
    await field("Client authentication").selectOption("Secret in the body");
    await field("Client id").fill("webhooks");
    await field("Client secret").fill("s3cret");
    await page.getByText("Extra parameters and headers").click();
    await press("Add header");
    await field("Name of header 1").fill("x-api-key");
    await field("Value of header 1").fill("gateway-key");
    await press("Save");
    await page.locator("[data-field=tokenUrl]").getByText("Is not a URL").waitFor();
    await expectAccessible(page);
    await field("Token URL").fill(issuer.url);
    await finish("Save");

    await press("Change OAuth");
    await field("Scopes").fill("read write");
    await finish("Save");
    expect(await tokenRequest()).toMatchObject({ client_secret: "s3cret", scope: "read write", key: "gateway-key" });
    await expectAccessible(page);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);

    await press("Change OAuth");
    await field("Grant").selectOption("Refresh token");
    await field("Refresh token").fill("first-refresh");
    await field("Client authentication").selectOption("JWT signed with a private key");
    await field("Private key").fill(String(makeCertificate("client.test").key));
    await field("Key id").fill("key-1");
    await finish("Save");
    const { refresh_token, client_assertion } = await tokenRequest();
    const header = JSON.parse(Buffer.from(client_assertion.split(".")[0], "base64url").toString());
    expect([refresh_token, header]).toMatchObject(["first-refresh", { alg: "RS256", kid: "key-1" }]);

    await press("Remove OAuth");
    await finish("Remove");
    expect(await site.hooks.endpoints.getOauth(app, "main")).toBeNull();
  });

  test("the operator sets up mutual TLS, is led from the overview to a certificate near its end, and replaces it", async () => {
    const [server, old, next] = ["server.test", "old.test", "next.test"].map((name) => makeCertificate(name, "ec"));
    const tls = { key: server.key, cert: server.cert, requestCert: true, ca: [old.cert, next.cert] };
    const receiver = await startReceiver(undefined, tls);
    const { app, publish } = await customer(site.hooks, { url: `https://server.test:${receiver.port}` });
    const page = await openPage(site.browser, `${site.url}/apps/${app}/endpoints/main/authentication#token=${TOKEN}`);
    const { follow, press, field, finish, see } = userOf(page);
    await press("Set up mutual TLS");
    await field("Client certificate").fill(`${next.key}${old.cert}`);
    await field("Trusted authority").fill(String(server.cert));
    await press("Save");
    await page.locator("[data-field=identity]").getByText("does not match").waitFor();
    await expectAccessible(page);
    await field("Client certificate").fill(`${old.key}${old.cert}`);
    await finish("Save");
    await see("CN=old.test");

    await follow("Overview");
    await see("Certificate needs renewing");
    await expectAccessible(page);
    await follow("Replace it");
    await see("Expires soon");
    await expectAccessible(page);
    await press("Change mutual TLS");
    await field("Client certificate").fill(`${next.cert}${next.key}`);
    await finish("Save");
    await publish();
    const [{ socket }] = await receiver.received(1);
    expect((socket as any).getPeerCertificate().subject.CN).toBe("next.test");

    await press("Change mutual TLS");
    await field("Remove the client certificate").check();
    await finish("Save");
    expect(await site.hooks.endpoints.getMtls(app, "main")).toMatchObject({
      identity: null,
      ca: { subject: "CN=server.test" },
    });
    await press("Remove mutual TLS");
    await finish("Remove");
    expect(await site.hooks.endpoints.getMtls(app, "main")).toBeNull();
  });
});
