import { z } from "zod";

export const settings = z
  .object({
    DATABASE_URL: z.url(),
    ENCRYPTION_KEY: z.string(),
    STRIPE_WEBHOOK_SECRET: z.string(),
    ALLOW_NETWORK: z.string().optional(),
    PORT: z.coerce.number().default(3000),
  })
  .parse(process.env);
