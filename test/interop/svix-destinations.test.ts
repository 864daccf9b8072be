import { Svix } from "svix-v2";
import { expect, onTestFinished, test } from "vitest";
import { importSvix } from "../../src/svix-import/import-svix.js";
import { TOKEN } from "../support/http.js";
import { shareServer } from "../support/shared.js";
import { SVIX_TOKEN, startSvix } from "../support/svix-api.js";
import * as aws from "./brokers/aws.js";
import * as rabbitmq from "./brokers/rabbitmq.js";

const server = shareServer();

test.each([
  ["sqs", aws, "secretAccessKey"],
  ["rabbitMq", rabbitmq, "uri"],
] as const)(
  "an imported %s destination gets all that waited, once the SDK gives its secret",
  async (type, broker, name) => {
    const [running, svix] = [await broker.start(), await startSvix()];
    onTestFinished(running.stop);
    onTestFinished(svix.close);
    const target = await running.target("orders");
    const { [name]: secret, ...config } = target.config as Record<string, string>;
    const app = svix.addApp();
    const { id } = svix.addDestination(app, { type, config });
    await importSvix(server.hooks.importTarget, { url: svix.url, token: SVIX_TOKEN });

    const client = new Svix(TOKEN, { serverUrl: server.url });
    const events = [1, 2, 3].map((n) => ({ payload: { n }, eventType: "order.made" }));
    for (const event of events) await client.message.create(app.id, event);
    const enabling = client.destination.patch(app.id, id, { type, config: {}, status: "enabled" } as any);
    await expect(enabling).rejects.toMatchObject({ body: { detail: [{ loc: ["body", "config", name] }] } });
    expect(await target.read()).toEqual([]);

    await client.destination.patch(app.id, id, { type, config: { [name]: secret }, status: "enabled" } as any);
    const bodies = async () => (await target.read()).map(({ body }: any) => JSON.parse(body));
    await expect.poll(bodies, { timeout: 30_000 }).toEqual(events);
  },
);
