import { NestFactory } from "@nestjs/core";
import helmet from "helmet";
import { AppModule } from "./app.module";
import { WebhooksService } from "./webhooks.service";

async function bootstrap() {
  const app = await NestFactory.create(AppModule);
  app.use(helmet());
  // Nest adds its body parsers after this, as the application starts.
  app.use(app.get(WebhooksService).api.node);
  await app.listen(process.env.PORT ?? 3000, "127.0.0.1");
}
void bootstrap();
