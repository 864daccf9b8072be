import type { NodemailerError, SMTPTransportOptions, Transporter } from "nodemailer";
import { isEmailAddress } from "../../domain/email-address.js";
import { masker } from "../../domain/masking.js";
import { isLoopback } from "../../runtime/api-calls.js";
import { untraced } from "../../runtime/tracing.js";
import { SendFailure } from "../http/failures.js";
import type { Network } from "../network.js";

const MAX_ERROR_LENGTH = 500;

export interface SmtpServer {
  host: string;
  port: number;
  /** Whether TLS starts with the connection, and not after STARTTLS. */
  secure: boolean;
  /** Whether it is on this machine, so that nothing sent to it crosses a network. */
  local: boolean;
  login: { user: string; pass: string } | null;
}

export interface MailSender {
  name: string;
  address: string;
}

export interface Smtp extends SmtpServer {
  from: MailSender;
}

export interface Mail {
  /** This stays the same when the mail is sent again, so that a mailbox can drop the repeat. */
  id: string;
  to: string;
  /** The sender's name, unless the settings give one. */
  senderName: string;
  subject: string;
  text: string;
  html: string;
  attachments: { cid: string; filename: string; contentType: string; content: Buffer }[];
}

/** The error never repeats the URL, which may hold a password. It takes no query, so nothing can turn TLS off. */
export function parseSmtpUrl(text: string): SmtpServer {
  const [, scheme = "", rest] = /^(smtps?):\/\/([^/?#\s]+)\/?$/i.exec(text.trim()) ?? [];
  try {
    // Only a URL of the web has its host put into one form, and only the other kind keeps every port.
    const [{ port, username, password }, web] = [new URL(`smtp://${rest}`), new URL(`http://${rest}`)];
    if (!rest || !username !== !password) throw new RangeError();
    const secure = scheme.toLowerCase() === "smtps";
    return {
      host: web.hostname.replace(/^\[(.*)\]$/, "$1"),
      port: Number(port) || (secure ? 465 : 587),
      secure,
      local: isLoopback(web),
      login: username ? { user: decodeURIComponent(username), pass: decodeURIComponent(password) } : null,
    };
  } catch {
    throw new RangeError(
      "must be a URL such as smtp://user:password@mail.example.com:587 or smtps://…, with no path or query. Percent-encode the password",
    );
  }
}

export function parseMailSender(text: string): MailSender {
  const [, name = "", address = text.trim()] = /^([^<>\p{Cc}]*)<(.*)>$/u.exec(text.trim()) ?? [];
  if (!isEmailAddress(address))
    throw new RangeError("must be an address such as hooks@example.com, or Acme <hooks@example.com>");
  return { name: name.trim().replace(/^"(.*)"$/, "$1"), address };
}

/** A failure after the connection was made. Its message may quote the recipient, and never the login. */
export class SmtpFailure extends SendFailure {
  /** Whether the server has refused this recipient or this mail for good. A refused login or sender is not that. */
  readonly final: boolean;

  constructor({ login }: Smtp, { message, command, responseCode = 0 }: NodemailerError) {
    const secrets = login ? [login.pass, `\0${login.user}\0${login.pass}`] : [];
    const mask = masker([...secrets, ...secrets.map((secret) => Buffer.from(secret).toString("base64"))]);
    // The masker leaves a short password alone, so the server's words about a login are not repeated at all.
    const words = command?.startsWith("AUTH") ? `it refused the login (${responseCode})` : mask(message);
    super("destination_error", `The mail server failed: ${words.slice(0, MAX_ERROR_LENGTH)}`);
    this.final = responseCode >= 500 && (command === "RCPT TO" || command === "DATA");
  }
}

async function connected<Result>(
  smtp: Smtp,
  network: Network,
  signal: AbortSignal,
  use: (transport: Transporter) => Promise<Result>,
): Promise<Result> {
  const { host, port, secure, local, login } = smtp;
  const { createTransport } = await import("nodemailer");
  const requireTLS = login !== null && !local;
  const connection = await untraced(() => network.dial({ host, port, encrypted: secure || requireTLS }, signal));
  const options: SMTPTransportOptions = {
    host,
    port,
    secure,
    requireTLS,
    // A server on this machine seldom has a certificate that can be checked, and needs none.
    ignoreTLS: local,
    ...(login && { auth: login }),
    getSocket: (_, done) => done(null, { connection }),
    disableFileAccess: true,
    disableUrlAccess: true,
  };
  try {
    return await use(createTransport(options));
  } catch (error) {
    throw new SmtpFailure(smtp, error as NodemailerError);
  } finally {
    connection.destroy();
  }
}

/** Resolves once the server has accepted the mail, to its answer. */
export function sendMail(smtp: Smtp, network: Network, mail: Mail, signal: AbortSignal): Promise<string> {
  const { id, to, senderName, ...content } = mail;
  const { name, address } = smtp.from;
  return connected(smtp, network, signal, async (transport) => {
    const { response } = await transport.sendMail({
      ...content,
      from: { name: name || senderName, address },
      to: { name: "", address: to },
      messageId: `<${id}@${address.split("@")[1]}>`,
      headers: { "Auto-Submitted": "auto-generated", "X-Auto-Response-Suppress": "All" },
      signal,
    });
    return String(response).slice(0, MAX_ERROR_LENGTH);
  });
}

/** Connects and signs in, and sends nothing. */
export async function testSmtp(smtp: Smtp, network: Network, signal: AbortSignal): Promise<void> {
  await connected(smtp, network, signal, (transport) => transport.verify());
}
