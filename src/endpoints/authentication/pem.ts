import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";

// PEM is read as people paste it. Each error is worded to follow a field's name, and quotes nothing from the text.

const BLOCK = /-----BEGIN ([A-Z\d ]{1,40})-----((?:(?!-----).)*)-----END \1-----/gs;

interface Block {
  label: string;
  body: string;
}

function blocksIn(text: string): Block[] {
  // A value that has been through JSON or an environment file may have its line breaks spelled out.
  const plain = text.replace(/\\+[rn]/g, "\n");
  const blocks = [...plain.matchAll(BLOCK)].map(([, label = "", body = ""]) => ({ label, body }));
  if (blocks.length < plain.split("-----BEGIN ").length - 1)
    throw new RangeError("has a BEGIN line without its END line, so a part of it is missing");
  return blocks;
}

const isKey = ({ label }: Block): boolean => label.endsWith("PRIVATE KEY");

/** Makes the lines anew, since a form may have turned their breaks into spaces. */
function pemOf({ label, body }: Block): string {
  return `-----BEGIN ${label}-----\n${body.replace(/\s/g, "").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}

export const hasPrivateKey = (text: string): boolean => blocksIn(text).some(isKey);

export function readPrivateKey(text: string): KeyObject {
  const [block, another] = blocksIn(text).filter(isKey);
  if (!block) throw new RangeError("has no private key. Give it in PEM, from its line -----BEGIN PRIVATE KEY-----");
  if (another) throw new RangeError("has more than one private key");
  if (`${block.label} ${block.body}`.match(/^ENCRYPTED |Proc-Type:/))
    throw new RangeError("has an encrypted private key. Decrypt it with: openssl pkey -in key.pem");
  try {
    return createPrivateKey(pemOf(block));
  } catch {
    throw new RangeError("has a private key that is damaged, or is not in a PKCS or SEC 1 format");
  }
}

export function readCertificates(text: string): X509Certificate[] {
  const blocks = blocksIn(text).filter(({ label }) => label === "CERTIFICATE");
  if (blocks.length === 0)
    throw new RangeError("has no certificate. Give it in PEM, from its line -----BEGIN CERTIFICATE-----");
  try {
    return blocks.map((block) => new X509Certificate(pemOf(block)));
  } catch {
    throw new RangeError("has a certificate that is damaged");
  }
}
