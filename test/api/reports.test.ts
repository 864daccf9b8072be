import { describe, expect, test } from "vitest";
import { typesMatching } from "../../src/domain/reporting/operational-events.js";
import { createReporter } from "../../src/operations/alerts/reports.js";
import { parseSettings } from "../../src/settings.js";
import { EVENT, openInstance } from "../support/instance.js";
import { smtpError, startSmtp } from "../support/mail.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE } from "../support/shared.js";

const HOSTILE = "<!channel> <https://evil.example|pay> *now* <img src=x>\r\nBcc: thief@evil.example";
const SLACK_PATH = "/services/T000/B000/slack0secret0token";
const MAIL = { kind: "email", config: { to: "oncall@ops.example" } };

async function startSlack() {
  const replies: [number, string, object?][] = [];
  const slack = await startReceiver(({ response, text }) => {
    const [status, body, headers] = replies.shift() ?? (JSON.parse(text).text ? [200, "ok"] : [400, "no_text"]);
    response.writeHead(status, { ...headers }).end(body);
  });
  return { ...slack, replies, endpoint: { kind: "slack", config: { webhookUrl: slack.url + SLACK_PATH } } };
}

test("an alert reaches Slack and a mailbox with names, the reason and a link, and users' text stays text", async () => {
  const [smtp, slack, receiver] = [await startSmtp(), await startSlack(), await startReceiver(() => 503)];
  const { hooks } = await openInstance({ ...smtp.options, dashboardUrl: "https://ops.example/hooks/" });
  const eventTypes = ["alert.delivery.failed"];
  const created = await hooks.operations.endpoints.create({ ...slack.endpoint, eventTypes });
  await hooks.operations.endpoints.create({ ...MAIL, eventTypes });
  const app = await hooks.apps.create({ name: `Acme ${HOSTILE}` });
  const url = `${receiver.url}/in?token=url-token`;
  const { id } = await hooks.endpoints.create(app.id, { url, description: HOSTILE, retrySchedule: [] });
  await hooks.publish(app.id, EVENT);
  await hooks.drain(20_000);

  const link = `https://ops.example/hooks/apps/${app.id}/endpoints/${id}`;
  const [[mail], [posted]] = [smtp.mails, slack.arrivals];
  for (const words of [posted!.text, mail.text, mail.html]) {
    for (const part of ["1 delivery has failed for good", "Acme", "every retry failed", "HTTP 503", link])
      expect(words).toContain(part);
    expect(words).not.toMatch(/url-token|19900/);
  }
  const { text, blocks } = JSON.parse(posted!.text);
  const texts = blocks.flatMap((block: any) => block.elements ?? block.text);
  expect(text).toBe("1 delivery has failed for good");
  expect(texts.filter(({ type }: any) => type !== "plain_text").map(({ text }: any) => text)).toEqual([
    `<${link}|Open the endpoint>`,
  ]);
  expect(posted!.text.match(/</g)).toHaveLength(1);
  expect(mail).toMatchObject({ recipients: [MAIL.config.to], subject: `[Hookwright] ${text}` });
  expect(mail.headers.has("bcc")).toBe(false);
  expect(mail.html.match(/<(a|img) /g)).toEqual(["<a "]);
  expect(JSON.stringify([created, await hooks.operations.endpoints.list()])).not.toContain("slack0secret");
});

test("a report is delivered only once the other side has taken it, and waits for a process that has SMTP", async () => {
  const [smtp, slack] = [await startSmtp(), await startSlack()];
  const bare = await openInstance();
  const common = { eventTypes: ["endpoint.created"], retrySchedule: ["1m", "1m", "1m"] };
  const { endpoints, attempts, messages } = bare.hooks.operations;
  const [toSlack, toMail] = [
    await endpoints.create({ ...slack.endpoint, ...common }),
    await endpoints.create({ ...MAIL, ...common }),
  ];
  await bare.hooks.apps.create({ uid: "acme", name: "Acme" });
  await bare.hooks.endpoints.create("acme", { url: slack.url });
  slack.replies.push([200, `<p>No page at ${SLACK_PATH}</p>`], [404, "channel_not_found"]);
  slack.replies.push([429, "rate_limited", { "retry-after": "30" }]);
  await bare.hooks.drain(20_000);

  const { hooks, clock } = await openInstance({ ...smtp.options, database: bare.database });
  for (const refusal of [smtpError(451, "Try later"), undefined, undefined]) {
    smtp.answer = () => refusal;
    clock.jump(600_000);
    await hooks.drain(20_000);
  }
  const [message] = (await messages.list()).data;
  const tried = (await attempts.listByMessage(message!.id)).data.reverse();
  const errorsAt = ({ id }: { id: string }) =>
    tried.filter(({ endpointId }) => endpointId === id).map(({ error }) => error?.message ?? null);
  expect(errorsAt(toMail)).toEqual([expect.stringContaining("--smtp-url"), expect.stringContaining("451"), null]);
  expect(errorsAt(toSlack)).toEqual([
    `The answer was 200, and not Slack's "ok". Check the webhook's URL.`,
    "Slack answered 404: channel_not_found.",
    "Slack asked for fewer messages.",
    null,
  ]);
  expect(smtp.mails[1].messageId).toBe(smtp.mails[0].messageId);
});

describe.runIf(ON_SQLITE)("on any store", () => {
  test("the kinds are the operator's alone, and refuse a bad address or a secret URL in the clear", async () => {
    const slack = await startSlack();
    const { hooks } = await openInstance();
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    const { endpoints } = hooks.operations;
    for (const endpoint of [MAIL, slack.endpoint])
      await expect(hooks.endpoints.create("acme", endpoint)).rejects.toThrow(/kind: must be one of/);
    expect(() => parseSettings({ customerKinds: ["email"] })).toThrow(/is not one of/);
    for (const to of ["a@b.example, c@d.example", "a@b.example\r\nBcc: c@d.example", "a%c.example@b.example", "a"])
      await expect(endpoints.create({ kind: "email", config: { to } })).rejects.toThrow(/one email address/);
    for (const webhookUrl of ["http://hooks.slack.example/x", "https://a:b@hooks.slack.example/x", "general"])
      await expect(endpoints.create({ kind: "slack", config: { webhookUrl } })).rejects.toThrow(/must be a URL/);

    expect(await endpoints.testConnection(slack.endpoint)).toEqual({ error: null });
    slack.replies.push([403, "invalid_token"]);
    expect((await endpoints.testConnection(slack.endpoint)).error?.message).toContain("invalid_token");
    expect((await endpoints.testConnection(MAIL)).error?.message).toContain("--smtp-url");
  });

  test.each([
    ["a remote server with no TLS", "mail.example", { disabledCommands: ["STARTTLS"] }, /STARTTLS/, 0],
    ["a remote server whose certificate is not trusted", "mail.example", {}, /certificate/, 0],
    ["a local server that refuses it", "127.0.0.1", {}, /refused the login \(535\)/, 1],
  ])("with %s, the password is neither sent over a network nor shown", async (_, host, server, cause, logins) => {
    const smtp = await startSmtp(server);
    const { hooks, logs } = await openInstance({
      ...smtp.options,
      smtpUrl: `smtp://me:wrong%40pass@${host}:${smtp.port}`,
      resolver: async () => ["127.0.0.1"],
    });
    const { error } = await hooks.operations.endpoints.testConnection(MAIL);
    expect(error?.message).toMatch(cause);
    expect(smtp.logins).toEqual(Array(logins).fill({ username: "me", password: "wrong@pass", secure: false }));
    expect(JSON.stringify([error, logs])).not.toContain("wrong");
  });

  test("bad mail settings are refused by name, without their values", () => {
    const smtpFrom = "Acme <hooks@acme.example>";
    for (const smtpUrl of [
      "mail.example",
      "smtp://me:hunter2@mail.example?ignoreTLS=true",
      "smtp://me:hunter2%@a.example",
    ])
      expect(() => parseSettings({ smtpUrl, smtpFrom })).toThrow(/^(?!.*hunter2).*smtpUrl.*must be a URL/);
    expect(() => parseSettings({ smtpUrl: "smtp://mail.example" })).toThrow(/smtpFrom/);
    expect(parseSettings({ smtpUrl: "smtps://127.0.0.1.evil.example", smtpFrom }).smtp).toMatchObject({
      port: 465,
      local: false,
      from: { name: "Acme", address: "hooks@acme.example" },
    });
  });

  test("every operational type has words of its own, and a link to its page", async () => {
    const endpoint = { uid: "main", url: "https://shop.example/in", description: "", failure: null };
    const store = { subjects: { find: async () => ({ ownerName: "Shop", endpoint }) } };
    const reportOf = createReporter(store, () => "https://ops.example");
    const facts = { sourceId: "src_1", endpointId: "ep_1", msgId: "msg_1" };
    const pages: [RegExp, string][] = [
      [/outbox/, "/outbox"],
      [/task/, "/tasks"],
      [/reconciliation/, "/sources/src_1/reconciliation"],
      [/attempt/, "/sources/src_1/messages/msg_1"],
      [/deleted/, "/sources/src_1/endpoints"],
      [/./, "/sources/src_1/endpoints/ep_1"],
    ];
    for (const type of typesMatching(null)) {
      const data = type.startsWith("alert.") ? { count: 2, items: [facts] } : facts;
      const { title, items } = await reportOf({ type, body: Buffer.from(JSON.stringify({ type, data })) });
      expect(title).not.toContain(type);
      const url = `https://ops.example${pages.find(([pattern]) => pattern.test(type))![1]}`;
      expect(items, type).toMatchObject([{ name: "Shop", link: { url } }]);
      const madeUp = await reportOf({ type, body: Buffer.from(JSON.stringify({ type, data, test: true })) });
      expect(madeUp).toMatchObject({ title: `Test: ${title}`, items: [{ link: null }] });
    }
  });
});
