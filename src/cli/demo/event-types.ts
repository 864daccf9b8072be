import { randomInt } from "node:crypto";
import type { Hookwright } from "../../hookwright.js";
import type { Event } from "../../sending/event.js";

type Data = Record<string, unknown>;

interface Facts {
  number: number;
  customer: string;
  amount: number;
  currency: string;
}

const EXAMPLE: Facts = { number: 1042, customer: "cus_1001", amount: 19900, currency: "eur" };
const [OLD, NEW] = ["2025-01", "2026-01"];

const invoice = ({ number, customer, amount, currency }: Facts): Data => ({
  id: `inv_${number}`,
  customer,
  total: { amount, currency },
  lines: [{ description: "Team plan, monthly", quantity: 1, amount }],
});
const oldInvoice = (facts: Facts): Data => {
  const { total, ...rest } = invoice(facts);
  return { ...rest, ...(total as Data) };
};
const payment = ({ number, ...rest }: Facts): Data => ({ id: `pay_${number}`, ...rest, method: "card" });
const subscription = ({ number, customer }: Facts): Data => ({
  id: `sub_${number}`,
  customer,
  plan: "team",
  seats: 3 + (number % 40),
});
const customer = ({ customer: id }: Facts): Data => ({ id, email: `billing@${id.replace("_", "-")}.example` });

/** Each type's description, the function that makes its data, and its share of the traffic. */
const TYPES: Record<string, [description: string, make: (facts: Facts) => Data, weight: number]> = {
  "invoice.created": ["A draft invoice was finalised and sent to the customer.", invoice, 4],
  "invoice.paid": ["An invoice was paid in full.", invoice, 5],
  "payment.failed": ["A charge was declined. It will be tried again in three days.", payment, 1],
  "payment.refunded": ["All or part of a payment was returned.", payment, 1],
  "subscription.updated": ["A subscription changed its plan or its number of seats.", subscription, 2],
  "subscription.cancelled": ["A subscription will end with its current period.", subscription, 1],
  "customer.created": ["A customer was added.", customer, 2],
};
const WEIGHTED = Object.entries(TYPES).flatMap(([type, [, , weight]]) => Array<string>(weight).fill(type));

export const pick = <T>(choices: readonly T[]): T => choices[randomInt(choices.length)] as T;

function schemaOf(value: unknown): Data {
  if (Array.isArray(value)) return { type: "array", items: schemaOf(value[0]) };
  if (typeof value !== "object") return { type: typeof value === "number" ? "integer" : "string" };
  const members = Object.entries(value as Data);
  const properties = Object.fromEntries(members.map(([name, member]) => [name, schemaOf(member)]));
  return { type: "object", required: Object.keys(properties), properties };
}

const version = (name: string, example: Data): { version: string; schema: Data } => ({
  version: name,
  schema: { ...schemaOf(example), examples: [example] },
});

export async function createEventTypes(hooks: Hookwright): Promise<void> {
  const downgrade = "function downgrade({ total, ...rest }) {\n  return { ...rest, ...total };\n}";
  await Promise.all(
    Object.entries(TYPES).map(([name, [description, make]]) =>
      hooks.eventTypes.upsert({
        name,
        description,
        groupName: name.split(".")[0] as string,
        versions:
          make === invoice
            ? [version(OLD, oldInvoice(EXAMPLE)), { ...version(NEW, invoice(EXAMPLE)), downgrade }]
            : [version(OLD, make(EXAMPLE))],
      }),
    ),
  );
}

/** Makes a random event, whose ids are derived from `number`. */
export function makeEvent(number: number, type = pick(WEIGHTED), who = `cus_${randomInt(1010, 1090)}`): Event {
  const make = TYPES[type]?.[1] ?? customer;
  const facts = { number, customer: who, amount: 100 * randomInt(9, 900), currency: pick(["eur", "usd", "gbp"]) };
  return {
    type,
    eventId: `evt-${number}`,
    apiVersion: make === invoice ? NEW : OLD,
    data: make(facts),
    ...(make === subscription && { orderingKey: who }),
  };
}
