// Plays both sides against a running server: a sender that uses the Svix SDK, and its customer's receiver.
// Start the server with --allow-network 127.0.0.1, because this receiver is on your own machine.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { verify } from "hookwright/signatures";
import { Svix } from "svix";

const { TOKEN, SERVER_URL = "http://127.0.0.1:8071" } = process.env;
if (!TOKEN) throw new Error("Set TOKEN to the token that the server gave you.");

const receiver = createServer().listen(0, "127.0.0.1");
await once(receiver, "listening");
const arrival = once(receiver, "request", { signal: AbortSignal.timeout(30_000) });

// The sender registers the customer and their endpoint, and publishes.
const svix = new Svix(TOKEN, { serverUrl: SERVER_URL });
await svix.application.getOrCreate({ uid: "example", name: "Example customer" });
await svix.endpoint.update("example", "main", { url: `http://127.0.0.1:${receiver.address().port}/webhooks` });
const { key } = await svix.endpoint.getSecret("example", "main");
await svix.message.create("example", { eventType: "invoice.paid", payload: { amount: 19900 } });

// The customer checks the signature on the raw bytes, and then answers.
const [request, response] = await arrival;
const body = await buffer(request);
await verify({ scheme: "standard", secret: key, body, headers: request.headers });
response.writeHead(204, { connection: "close" }).end();
receiver.close();
console.log(`Verified ${request.headers["webhook-id"]}: ${body}`);
