import { EmailAddress } from "../../domain/email-address.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { layOut } from "./mail-layout.js";
import type { Reporter } from "./report.js";
import { type Smtp, sendMail, testSmtp } from "./smtp.js";

/** A process without SMTP has the kind too, since another may do the sending. Its own attempts fail, and are retried. */
export function emailKind(reportOf: Reporter, smtp: Smtp | null): DestinationKind {
  return defineDestination({
    kind: "email",
    title: "Email",
    guarded: true,
    config: {
      type: "object",
      properties: {
        // With several recipients a server could accept only some, and the delivery would be neither done nor failed.
        to: {
          ...EmailAddress,
          type: "string",
          title: "Send to",
          description: "One address, such as a team's list. The server needs --smtp-url and --smtp-from.",
          examples: ["oncall@example.com"],
        },
      },
      required: ["to"],
    },
    describe: ({ to }) => `mailto:${to}`,

    open({ to }, { network, endpointId }) {
      if (!smtp)
        throw new Error(
          "This process has no mail server. Give it --smtp-url and --smtp-from (the options smtpUrl and smtpFrom).",
        );
      return {
        async send(message, signal) {
          const content = layOut(await reportOf(message), { name: "Hookwright" });
          return sendMail(smtp, network, { ...content, id: `${message.deduplicationId}.${endpointId}`, to }, signal);
        },
        test: (signal) => testSmtp(smtp, network, signal),
      };
    },
  });
}
