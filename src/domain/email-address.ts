import { Type } from "typebox";

const WORD = "[A-Za-z0-9_'+=&#$*^~-]+";
const LABEL = "[A-Za-z0-9-]{1,63}";
const ADDRESS = `^${WORD}(?:\\.${WORD})*@${LABEL}(?:\\.${LABEL})+$`;

/**
 * One plain address. It has no name, quote, comma or line break, so it cannot add a recipient or a header, and no `%` or
 * `!`, by which some servers relay to another address.
 */
export const EmailAddress = Type.String({
  maxLength: 254,
  pattern: ADDRESS,
  "x-expected": "must be one email address, such as ops@example.com",
});

export const isEmailAddress = (text: string): boolean => new RegExp(ADDRESS).test(text);

/** Gives one text for the spellings that may reach one mailbox: any case, any dots, and any tag after a `+`. */
export function mailboxOf(address: string): string {
  const [local = "", domain] = address.toLowerCase().split("@");
  return `${local.replace(/\+.*/, "").replaceAll(".", "")}@${domain}`;
}
