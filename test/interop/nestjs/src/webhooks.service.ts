import type { OnApplicationShutdown } from "@nestjs/common";
import { Hookwright } from "hookwright";
import { createApi, type MountedApi } from "hookwright/server";
import { sampleSecret } from "hookwright/testing";

export class WebhooksService implements OnApplicationShutdown {
  /** The types of the events that the handler has had. */
  readonly handled: string[] = [];

  private constructor(
    readonly hooks: Hookwright,
    readonly api: MountedApi,
  ) {}

  static async open() {
    const hooks = await Hookwright.open({ database: process.env.DATABASE_URL, allowNetwork: ["127.0.0.1"] });
    const api = await createApi(hooks, { basePath: "/webhooks", expose: ["portal", "ingest"] });
    const service = new WebhooksService(hooks, api);
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    await hooks.sources.upsert({ uid: "stripe", type: "stripe", config: { secret: sampleSecret("stripe") } });
    hooks.handle("stripe", "*", ({ type }) => void service.handled.push(type));
    await hooks.start();
    return service;
  }

  async onApplicationShutdown() {
    await this.api.close();
    await this.hooks.close();
  }
}
