import { type } from "arktype";
import * as v from "valibot";
import { expect, test } from "vitest";
import { z } from "zod";
import { sharedInstance } from "../support/shared.js";
import { stripeSource } from "../support/stripe-source.js";

const shared = sharedInstance();
const sharedSource = () => stripeSource(shared.hooks, shared.clock);

test("an asynchronous schema's output reaches the handler, and a breach fails the event for good by the field's name", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  const id = z.string().refine(async (text) => text.startsWith("in_"), "is no invoice");
  const schema = z.object({ created: z.number().transform(String), data: z.object({ object: z.object({ id }) }) });
  const seen: unknown[] = [];
  shared.hooks.from(source).handle("*", ({ payload }) => seen.push(payload), { schema });
  await subscribed("*");
  await send("good", "invoice.paid", "in_1");
  await send("bad", "invoice.paid", "ch_1");
  await Promise.all([reaches("good", "delivered"), reaches("bad", "failed")]);
  expect(seen).toEqual([{ created: "100", data: { object: { id: "in_1" } } }]);
  expect((await shared.hooks.sources.attempts.listByMessage(source, "bad")).data).toMatchObject([
    { error: { code: "permanent_error", message: expect.stringContaining("data.object.id: is no invoice") } },
  ]);
});

test.each([
  ["Valibot", v.object({ data: v.object({ object: v.object({ id: v.string() }) }) })],
  ["ArkType", type({ data: { object: { id: "string" } } })],
])("a schema of %s lets a good event through, and names the field of a bad one", async (_, schema) => {
  const { source, send, reaches, subscribed } = await sharedSource();
  shared.hooks.handle(source, "*", () => {}, { schema });
  await subscribed("*");
  await send("good", "invoice.paid", "in_1");
  await send("bad");
  await Promise.all([reaches("good", "delivered"), reaches("bad", "failed")]);
  const [{ error }] = (await shared.hooks.sources.attempts.listByMessage(source, "bad")).data;
  expect(error).toMatchObject({ code: "permanent_error", message: expect.stringContaining("data.object.id: ") });
});

test("a schema that throws is retried, and a path may be made of objects", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  let calls = 0;
  const validate = async () =>
    ++calls === 1 ? Promise.reject(new Error("away")) : { issues: [{ message: "no", path: [{ key: "a" }, 0] }] };
  shared.hooks.handle(source, "*", () => {}, { schema: { "~standard": { validate } }, retrySchedule: ["1ms", "1ms"] });
  await subscribed("*");
  await send("e");
  await reaches("e", "failed");
  const { data } = await shared.hooks.sources.attempts.listByMessage(source, "e");
  expect(data.map(({ error }) => error?.message)).toEqual([expect.stringMatching(/ a\.0: no$/), "Error: away"]);
});

test("what is no Standard Schema is refused at once", () => {
  for (const schema of [{ type: "object" }, null] as any[])
    expect(() => shared.hooks.handle("any", "*", () => {}, { schema })).toThrow(/^schema: must be a Standard Schema/);
});
