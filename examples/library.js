// Sends one webhook with no server: the library, a SQLite file and a receiver in one process.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Hookwright } from "hookwright";
import { verify } from "hookwright/signatures";

const receiver = createServer().listen(0, "127.0.0.1");
await once(receiver, "listening");
const arrival = once(receiver, "request", { signal: AbortSignal.timeout(30_000) });

const hooks = await Hookwright.open({ database: "./hookwright-data/example.db", allowNetwork: ["127.0.0.1"] });
await hooks.start();

const app = await hooks.apps.create({ name: "Example customer" });
const url = `http://127.0.0.1:${receiver.address().port}/webhooks`;
const { secret } = await hooks.endpoints.create(app.id, { url, eventTypes: ["invoice.*"] });
await hooks.publish(app.id, { type: "invoice.paid", data: { amount: 19900 } });

const [request, response] = await arrival;
const body = await buffer(request);
await verify({ scheme: "standard", secret, body, headers: request.headers });
response.writeHead(204).end();
console.log(`Verified ${request.headers["webhook-id"]}: ${body}`);

await hooks.close();
receiver.close();
