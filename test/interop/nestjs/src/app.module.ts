import { Module } from "@nestjs/common";
import { AppController } from "./app.controller";
import { WebhooksService } from "./webhooks.service";

@Module({
  controllers: [AppController],
  providers: [{ provide: WebhooksService, useFactory: WebhooksService.open }],
})
export class AppModule {}
