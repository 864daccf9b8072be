import { RetryAfter } from "../../domain/attempts/retry-after.js";
import { invalid } from "../../domain/errors.js";
import { isLoopback } from "../../runtime/api-calls.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import type { Network } from "../network.js";
import type { Report, Reporter } from "./report.js";

const MAX_ANSWER_LENGTH = 64;
/** Slack gives one of these to an empty message, once it has accepted the URL. */
const EMPTY_MESSAGE = /^(no_text|missing_text\w*|invalid_payload)$/;

/** Slack's mentions and links are written in angle brackets, and these are the three characters that it says to escape. */
const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const plain = (text: string): object => ({ type: "plain_text", text: escaped(text), emoji: false });
const section = (lines: string[]): object => ({ type: "section", text: plain(lines.join("\n")) });
const context = (element: object): object => ({ type: "context", elements: [element] });

/** Users' text goes only into `plain_text`, in which Slack reads no markup. */
function messageOf({ title, paragraphs, items, footer }: Report): object {
  const blocks = [
    { type: "header", text: plain(title) },
    ...paragraphs.map((paragraph) => section([paragraph])),
    ...items.flatMap(({ name, details, link }) => [
      section([name, ...details]),
      ...(link ? [context({ type: "mrkdwn", verbatim: true, text: `<${escaped(link.url)}|${link.label}>` })] : []),
    ]),
    ...(footer ? [context(plain(footer))] : []),
  ];
  return { text: escaped(title), blocks, unfurl_links: false, unfurl_media: false };
}

interface Answer {
  status: number;
  /** Slack answers with one word, such as `ok`. Any other body is dropped, since it may quote the secret URL. */
  word: string;
  retryAfter: string;
}

async function post(network: Network, url: string, message: object, signal: AbortSignal): Promise<Answer> {
  const { status, headers, body } = await network.fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(message),
    signal,
  });
  let text = "";
  for await (const chunk of body ?? []) {
    text += Buffer.from(chunk).toString();
    if (text.length > MAX_ANSWER_LENGTH) break;
  }
  const word = text.length <= MAX_ANSWER_LENGTH && /^[a-z_]+\s*$/.test(text) ? text.trim() : "";
  return { status, word, retryAfter: headers.get("retry-after") ?? "" };
}

function refusalOf({ status, word, retryAfter }: Answer): Error {
  const message = word
    ? `Slack answered ${status}: ${word}.`
    : `The answer was ${status}, and not Slack's "ok". Check the webhook's URL.`;
  if (status !== 429 || !/^\d{1,5}$/.test(retryAfter)) return new Error(message);
  return Object.assign(new RetryAfter(`${retryAfter}s`), { message: "Slack asked for fewer messages." });
}

export function slackKind(reportOf: Reporter): DestinationKind {
  return defineDestination({
    kind: "slack",
    title: "Slack",
    guarded: true,
    config: {
      type: "object",
      properties: {
        webhookUrl: {
          type: "string",
          title: "Webhook URL",
          description: "The URL of an incoming webhook of your Slack app. It chooses the channel.",
          examples: ["https://hooks.slack.com/services/…"],
          maxLength: 2048,
          writeOnly: true,
        },
      },
      required: ["webhookUrl"],
    },
    describe: ({ webhookUrl }) => `slack://${new URL(webhookUrl).host}`,

    check({ webhookUrl }, { network }) {
      const url = URL.canParse(webhookUrl) ? new URL(webhookUrl) : null;
      const encrypted = url?.protocol === "https:";
      // The URL is the credential, so it may be in the clear only on this machine.
      const refusal =
        !url || url.username || url.password || !(encrypted || (url.protocol === "http:" && isLoopback(url)))
          ? "must be a URL such as https://hooks.slack.com/services/…"
          : network.refusal({ host: url.hostname, encrypted });
      if (refusal) throw invalid(["config", "webhookUrl"], refusal);
    },

    open: ({ webhookUrl }, { network }) => ({
      async send(message, signal) {
        const answer = await post(network, webhookUrl, messageOf(await reportOf(message)), signal);
        if (answer.status !== 200 || answer.word !== "ok") throw refusalOf(answer);
        return answer.word;
      },
      async test(signal) {
        const answer = await post(network, webhookUrl, { text: "" }, signal);
        if (answer.status !== 400 || !EMPTY_MESSAGE.test(answer.word)) throw refusalOf(answer);
      },
    }),
  });
}
