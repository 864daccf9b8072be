import type { CustomScheme } from "hookwright/signatures";

export type Language = "node" | "python";

/** `form` is how the header holds its signatures: one alone, `t=…,v1=…`, or Standard Webhooks' list. */
type Recipe = Required<CustomScheme> & { form: "single" | "pairs" | "standard" | "ed25519" };

const PLAIN: Omit<Recipe, "signatureHeader"> = {
  form: "single",
  idHeader: "webhook-id",
  timestampHeader: "",
  signed: "{body}",
  hash: "sha256",
  encoding: "hex",
  prefix: "",
  secretEncoding: "text",
};
const STANDARD: Recipe = {
  ...PLAIN,
  form: "standard",
  signatureHeader: "webhook-signature",
  timestampHeader: "webhook-timestamp",
  signed: "{id}.{timestamp}.{body}",
  encoding: "base64",
  prefix: "v1,",
  secretEncoding: "base64",
};
const TIMED = { ...PLAIN, signed: "{timestamp}.{body}" };

const RECIPES: Record<string, Recipe> = {
  standard: STANDARD,
  svix: STANDARD,
  "standard-ed25519": { ...STANDARD, form: "ed25519" },
  "x-webhook-v1": { ...TIMED, form: "pairs", signatureHeader: "x-webhook-signature", prefix: "v1=" },
  stripe: { ...TIMED, form: "pairs", signatureHeader: "stripe-signature", prefix: "v1=" },
  "x-webhook-sha256": {
    ...TIMED,
    signatureHeader: "x-webhook-signature",
    timestampHeader: "x-webhook-timestamp",
    prefix: "sha256=",
  },
  github: { ...PLAIN, signatureHeader: "x-hub-signature-256", prefix: "sha256=" },
};

/** A JSON string is also a string in both languages, so a custom scheme's text cannot become code. */
const quote = (text: string): string => JSON.stringify(text);

function signedParts({ signed }: Recipe, bytes: (text: string) => string): string {
  return signed
    .split(/(\{(?:body|id|timestamp)\})/)
    .filter((piece) => piece !== "")
    .map((piece) => {
      if (piece === "{body}") return "body";
      return bytes(piece === "{id}" ? "id" : piece === "{timestamp}" ? "timestamp" : quote(piece));
    })
    .join(", ");
}

function node(recipe: Recipe): (string | false)[] {
  const { form, signed, prefix } = recipe;
  const header = (name: string): string => `headers[${quote(name.toLowerCase())}] ?? ""`;
  const list = form === "single" ? "" : `.split(${form === "pairs" ? '","' : '" "'})`;
  const signature = header(recipe.signatureHeader);
  const key = {
    text: "secret",
    hex: 'Buffer.from(secret, "hex")',
    base64: 'Buffer.from(secret.replace(/^whsec_/, ""), "base64")',
  }[recipe.secretEncoding];
  const timed = signed.includes("{timestamp}");
  return [
    `import { ${form === "ed25519" ? "createPublicKey, verify" : "createHmac, timingSafeEqual"} } from "node:crypto";`,
    "",
    "// body is a Buffer of the request's raw bytes, before any JSON parser.",
    "// headers has names in lower case, as request.headers does.",
    `export function isGenuine(body, headers, ${form === "ed25519" ? "publicKey" : "secret"}) {`,
    `  const given = ${list ? `(${signature})${list}` : `[${signature}]`};`,
    signed.includes("{id}") && `  const id = ${header(recipe.idHeader)};`,
    timed &&
      `  const timestamp = ${form === "pairs" ? 'given.find((part) => part.startsWith("t="))?.slice(2)' : header(recipe.timestampHeader)};`,
    timed && "  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= 300)) return false;",
    "",
    `  const signed = Buffer.concat([${signedParts(recipe, (text) => text)}].map((part) => Buffer.from(part)));`,
    ...(form === "ed25519"
      ? [
          '  const x = Buffer.from(publicKey.replace(/^whpk_/, ""), "base64").toString("base64url");',
          '  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });',
          '  return given.some((one) => one.startsWith("v1a,") && verify(null, signed, key, Buffer.from(one.slice(4), "base64")));',
        ]
      : [
          `  const key = ${key};`,
          `  const digest = createHmac(${quote(recipe.hash)}, key).update(signed).digest(${quote(recipe.encoding)});`,
          `  const expected = Buffer.from(${prefix && `${quote(prefix)} + `}digest);`,
          "  return given",
          "    .map((one) => Buffer.from(one))",
          "    .some((one) => one.length === expected.length && timingSafeEqual(one, expected));",
        ]),
    "}",
  ];
}

function python(recipe: Recipe): (string | false)[] {
  const { form, signed, prefix } = recipe;
  const header = (name: string): string => `headers.get(${quote(name.toLowerCase())}, "")`;
  const signature = header(recipe.signatureHeader);
  const key = {
    text: "secret.encode()",
    hex: "bytes.fromhex(secret)",
    base64: 'base64.b64decode(secret.removeprefix("whsec_") + "==")',
  }[recipe.secretEncoding];
  const timed = signed.includes("{timestamp}");
  const base64 = recipe.encoding === "base64" || recipe.secretEncoding === "base64";
  return [
    `import ${[base64 && "base64", form !== "ed25519" && "hmac", timed && "time"].filter(Boolean).join(", ")}`,
    form === "ed25519" && "from cryptography.exceptions import InvalidSignature",
    form === "ed25519" && "from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey",
    "",
    "# body is the request's raw bytes, before any JSON parser.",
    "# headers must find names in lower case, as Flask's and Django's request.headers do.",
    `def is_genuine(body, headers, ${form === "ed25519" ? "public_key" : "secret"}):`,
    `    given = ${form === "single" ? `[${signature}]` : `${signature}.split(${form === "pairs" ? '","' : '" "'})`}`,
    signed.includes("{id}") && `    id = ${header(recipe.idHeader)}`,
    timed &&
      `    timestamp = ${form === "pairs" ? 'next((part[2:] for part in given if part.startswith("t=")), "")' : header(recipe.timestampHeader)}`,
    timed && "    if not timestamp.isdecimal() or len(timestamp) > 12 or abs(time.time() - int(timestamp)) > 300:",
    timed && "        return False",
    "",
    `    signed = b"".join([${signedParts(recipe, (text) => `${text}.encode()`)}])`,
    ...(form === "ed25519"
      ? [
          '    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key.removeprefix("whpk_")))',
          "    for one in given:",
          "        try:",
          '            key.verify(base64.b64decode(one.removeprefix("v1a,")), signed)',
          "            return True",
          "        except (InvalidSignature, ValueError):",
          "            pass",
          "    return False",
        ]
      : [
          `    key = ${key}`,
          `    digest = hmac.digest(key, signed, ${quote(recipe.hash)})`,
          `    expected = ${prefix && `${quote(prefix)} + `}${recipe.encoding === "hex" ? "digest.hex()" : "base64.b64encode(digest).decode()"}`,
          "    return any(hmac.compare_digest(one.encode(), expected.encode()) for one in given)",
        ]),
  ];
}

/** Writes a function that verifies the scheme's deliveries. The code never holds the secret. */
export function verifyingSnippet(language: Language, scheme: string, custom?: CustomScheme | null): string {
  const recipe = custom ? { ...PLAIN, ...custom } : (RECIPES[scheme] ?? STANDARD);
  return { node, python }
    [language](recipe)
    .filter((line) => line !== false)
    .join("\n");
}
