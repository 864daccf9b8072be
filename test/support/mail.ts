import { once } from "node:events";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";
import { onTestFinished } from "vitest";
import type { AtEnd } from "./folder.js";

export const smtpError = (responseCode: number, message: string) => Object.assign(new Error(message), { responseCode });

/** A real mail server on loopback. `refuse` and `answer` give an error to fail with, and `answer` may take its time. */
export async function startSmtp(options: object = {}, atEnd: AtEnd = onTestFinished) {
  const state = {
    mails: [] as any[],
    logins: [] as { username: string; password: string; secure: boolean }[],
    refuse: (_address: string): Error | undefined => undefined,
    answer: (): unknown => undefined,
  };
  const server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    logger: false,
    onAuth({ username, password }: any, { secure }: any, done: any) {
      state.logins.push({ username, password, secure });
      done(password.startsWith("wrong") ? smtpError(535, `${password} is wrong`) : null, { user: username });
    },
    onRcptTo: ({ address }: any, _: unknown, done: any) => done(state.refuse(address)),
    async onData(stream: any, { envelope }: any, done: any) {
      const recipients = envelope.rcptTo.map(({ address }: any) => address);
      state.mails.push({ ...(await simpleParser(stream)), recipients });
      done(await state.answer());
    },
    ...options,
  });
  server.on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => void server.close());
  const { port } = server.server.address() as any;
  return Object.assign(state, {
    port,
    options: { smtpUrl: `smtp://127.0.0.1:${port}`, smtpFrom: "hooks@sender.example" },
  });
}
