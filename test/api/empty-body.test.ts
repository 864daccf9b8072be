import { request } from "node:http";
import { expect, test } from "vitest";
import { customer } from "../support/customer.js";
import { TOKEN } from "../support/http.js";
import { shareServer } from "../support/shared.js";

const server = shareServer();

test("a chunked request with no Content-Type is taken only if it is empty, as Svix's Go client sends it", async () => {
  const { app, publish, arrived } = await customer(server.hooks);
  const id = await publish();
  await arrived();
  const resend = (body: string) =>
    new Promise((resolve, reject) => {
      const options = { method: "POST", headers: { authorization: `Bearer ${TOKEN}`, "transfer-encoding": "chunked" } };
      request(`${server.url}/api/v1/app/${app}/msg/${id}/endpoint/main/resend`, options)
        .on("response", (response) => resolve(response.resume().statusCode))
        .on("error", reject)
        .end(body);
    });
  expect([await resend("{}"), await arrived()]).toEqual([415, []]);
  expect([await resend(""), await arrived()]).toEqual([202, [id]]);
});
