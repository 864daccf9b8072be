import { Hookwright } from "hookwright";
import { z } from "zod";
import { pool } from "./database.js";
import { settings } from "./settings.js";

export const PaidInvoice = z.object({
  id: z.string().describe("The invoice's id."),
  amount: z.int32().positive().describe("In cents."),
});

// Hookwright's tables are beside the application's, so that one transaction can cover both.
export const hooks = await Hookwright.open({
  pool,
  encryptionKey: settings.ENCRYPTION_KEY,
  allowNetwork: settings.ALLOW_NETWORK?.split(","),
  events: {
    "invoice.paid": PaidInvoice.meta({ description: "An invoice was paid.", examples: [{ id: "in_1", amount: 1900 }] }),
  },
});
