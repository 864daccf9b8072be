import type pg from "pg";
import type { z } from "zod";
import { hooks, type PaidInvoice } from "./hooks.js";

/** Records a payment and publishes its event in one transaction. It gives false if the invoice was paid already. */
export async function markPaid(
  tx: pg.PoolClient,
  customer: string,
  invoice: z.infer<typeof PaidInvoice>,
): Promise<boolean> {
  const { rowCount } = await tx.query("INSERT INTO paid_invoices VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [
    invoice.id,
    customer,
    invoice.amount,
  ]);
  if (rowCount === 0) return false;
  await hooks.publish(customer, { type: "invoice.paid", data: invoice }, { tx });
  return true;
}
