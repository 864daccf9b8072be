import { randomUUID } from "node:crypto";
import { MessageIn, messageIn } from "../../api/wire/message.js";
import { messageOf } from "../../domain/errors.js";
import { MIB } from "../../domain/quantities.js";
import { checker } from "../../domain/validation.js";
import { checkEvent, toMessage } from "../../sending/event.js";
import { MAX_BATCH } from "../../sending/publisher.js";
import { settingError } from "../../settings.js";
import type { CommandInput } from "../command.js";
import { flagOf } from "../flags.js";
import { nameOfInput, readText } from "../input.js";
import { parseFlag } from "../parsers.js";
import { progressBar } from "../progress.js";
import { CommandError, some } from "../terminal.js";
import { checkedItem, type Item, splitItems } from "./json-items.js";
import { pathOf } from "./owner.js";
import { isTransient, Refusal, Server } from "./server.js";

const MAX_INPUT_BYTES = 256 * MIB;
const MAX_BATCH_BYTES = 8 * MIB;
/** This is the largest payload that any server accepts. The server's own limit may be lower, and is not known here. */
const MAX_PAYLOAD_BYTES = 32 * MIB;
const NEED_TYPE = ["envelope", "apiVersion", "orderingKey", "eventId"];

interface SendFlags {
  app: string;
  type?: string;
  payload?: string;
  envelope?: true;
  apiVersion?: string;
  orderingKey?: string;
  eventId?: string;
  idempotencyKey?: string;
  dryRun?: true;
}

const checkMessage = checker(MessageIn);

async function readItems({ terminal, flags, args: [file] }: CommandInput<SendFlags>): Promise<Item[]> {
  if (flags.payload !== undefined) {
    if (file !== undefined) throw settingError("--payload", "cannot be given with a file");
    return [checkedItem(flags.payload, "--payload")];
  }
  if (file === undefined && terminal.host.stdin.isTTY)
    throw settingError("--payload", "is required, unless a file is named or events are piped in");
  const name = nameOfInput(file ?? "-");
  const items = splitItems(await readText(terminal, file ?? "-", MAX_INPUT_BYTES), name);
  if (items.length === 0) throw settingError(name, "holds no event");
  return items;
}

/**
 * Turns items into the API's messages, and checks them by the API's own rules. Each is assembled as text, which keeps
 * the payload's bytes.
 */
function toMessages(items: Item[], { type, envelope, apiVersion, orderingKey, eventId }: SendFlags): Item[] {
  const head = JSON.stringify({ eventType: type, apiVersion, orderingKey, eventId }).slice(0, -1);
  const places = new Map<string, string>();
  return items.map(({ text: item, place }) => {
    const text = type === undefined ? item : `${head},"${envelope ? "data" : "payload"}":${item}}`;
    parseFlag(place, () => {
      const body = JSON.parse(text) as { eventType?: unknown } | null;
      if (body?.eventType === undefined) throw new Error("has no eventType. If it is a payload, give --type");
      const message = toMessage(checkEvent(messageIn(checkMessage(body), text)), "", Date.now(), MAX_PAYLOAD_BYTES);
      if (message.eventId === null) return;
      if (places.has(message.eventId)) throw new Error(`has the same eventId as ${places.get(message.eventId)}`);
      places.set(message.eventId, place);
    });
    return { text, place };
  });
}

function inBatches(messages: Item[]): Item[][] {
  const batches: Item[][] = [];
  let bytes = Infinity;
  for (const message of messages) {
    const size = Buffer.byteLength(message.text);
    if (bytes + size > MAX_BATCH_BYTES || batches.at(-1)?.length === MAX_BATCH) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(message);
    bytes += size;
  }
  return batches;
}

/** Restates the server's error, which names an index in the batch, with the line of the user's input. */
function located(error: unknown, batch: Item[]): string {
  const reason = messageOf(error).replace(/\.?$/, ".");
  const [whole = "", index] = (error instanceof Refusal && /^messages\.(\d+)(\.|: )/.exec(reason)) || [];
  return index === undefined ? reason : `${batch[Number(index)]?.place}: ${reason.slice(whole.length)}`;
}

export async function send(call: CommandInput<SendFlags>): Promise<void> {
  const { terminal, flags } = call;
  const { app, idempotencyKey = randomUUID() } = flags;
  const stray = flags.type === undefined && NEED_TYPE.find((name) => name in flags);
  if (stray) throw settingError(flagOf(stray), "needs --type. A whole message has its own");
  if (!/^[!-~]{1,256}$/.test(idempotencyKey))
    throw settingError("--idempotency-key", "must be up to 256 characters of printable ASCII, with no spaces");
  const server = flags.dryRun ? undefined : new Server(call);
  const messages = toMessages(await readItems(call), flags);
  if (!server) {
    await terminal.print(messages.map(({ text }) => text.replace(/\s+/g, (gap) => (/[\r\n\t]/.test(gap) ? " " : gap))));
    terminal.note(`This was a dry run: ${some(messages.length, "message")} would be sent.`);
    return;
  }

  // This cheap request finds a wrong address early. Once the server has answered, transient errors are retried.
  await server.get("/api/v1/egress-ips");
  const batches = inBatches(messages);
  const resume = `run it again with --idempotency-key ${idempotencyKey}`;
  if (batches.length > 1) terminal.note(`Sending ${messages.length} messages. If this is cut short, ${resume}`);
  const progress = progressBar(terminal, "messages");
  const ids: string[] = [];
  for (const [index, batch] of batches.entries()) {
    const { json } = await server
      .call<{ data: { id: string }[] }>("POST", `${pathOf({ kind: "app", id: app })}/msg/batch`, {
        query: { with_content: false },
        body: `{"messages":[${batch.map(({ text }) => text).join(",")}]}`,
        idempotencyKey: `${idempotencyKey}:${index}`,
      })
      .catch((error: unknown) => {
        const sent = `${ids.length} of ${messages.length} were sent${isTransient(error) ? `, and perhaps ${batch.length} more` : ""}`;
        const next =
          ids.length > 0 || isTransient(error) ? `${sent}. To send the rest, ${resume}` : "Nothing was sent.";
        throw new CommandError(
          error instanceof CommandError ? error.code : "invalid_setting",
          `${located(error, batch)} ${next}`,
        );
      });
    ids.push(...json.data.map(({ id }) => id));
    if (batches.length > 1) progress(ids.length, messages.length);
  }
  await terminal.result({ sent: ids.length, ids, idempotencyKey }, [
    `Sent ${ids.length === 1 ? ids[0] : `${ids.length} messages`} to ${app}.`,
  ]);
}
