import { Body, Controller, Get, Post } from "@nestjs/common";
import { WebhooksService } from "./webhooks.service";

@Controller("shop")
export class AppController {
  constructor(private readonly webhooks: WebhooksService) {}

  @Get()
  async facts() {
    const { hooks, handled } = this.webhooks;
    return {
      handled,
      portalUrl: (await hooks.portal.access("acme")).url,
      ingestUrl: (await hooks.sources.get("stripe")).ingestUrl,
      adminToken: (await hooks.tokens.create({ name: "office", role: "admin" })).token,
    };
  }

  @Post()
  publish(@Body() data: object) {
    return this.webhooks.hooks.publish("acme", { type: "invoice.paid", data });
  }
}
