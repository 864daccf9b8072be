import { createHmac, randomBytes } from "node:crypto";
import { Client } from "undici";

/** Sends a POST through `dispatch`, which is undici's cheapest call. */
function dispatch(client, path, headers, body, expectedStatus) {
  return new Promise((resolve, reject) => {
    client.dispatch(
      { method: "POST", path, headers, body },
      {
        onRequestStart() {},
        onResponseStart(_, status) {
          if (status !== expectedStatus) reject(new Error(`${path} answered ${status}`));
        },
        onResponseEnd: resolve,
        onResponseError: (_, error) => reject(error),
      },
    );
  });
}

/** Keeps one open connection for each request in flight, so that no time goes on searching for a free one. */
export function openClients(origin) {
  const idle = [];
  return {
    async post(path, headers, body, expectedStatus) {
      const client = idle.pop() ?? new Client(origin);
      await dispatch(client, path, headers, body, expectedStatus);
      idle.push(client);
    },
    close: () => Promise.all(idle.map((client) => client.close())),
  };
}

/** Signs as Standard Webhooks does, and POSTs. The limit and every peer send through this client. */
export function openWebhookClient(origin, path) {
  const key = randomBytes(32);
  const { post, close } = openClients(origin);
  function deliver(id, app, body) {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac("sha256", key).update(`msg_${id}.${timestamp}.`).update(body).digest("base64");
    const headers = [
      "content-type",
      "application/json",
      "webhook-id",
      `msg_${id}`,
      "webhook-timestamp",
      timestamp,
      "webhook-signature",
      `v1,${signature}`,
    ];
    return post(`/${path}/${app}`, headers, body, 204);
  }
  return { deliver, close };
}
