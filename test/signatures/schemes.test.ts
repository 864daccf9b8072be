import { createHmac, generateKeyPairSync, verify as nodeVerify } from "node:crypto";
import * as octokit from "@octokit/webhooks-methods";
import fc from "fast-check";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import { describe, expect, test } from "vitest";
import { sign, VerificationError, verify } from "../../src/signatures/index.js";
import { primitives as node } from "../../src/signatures/primitives-node.js";
import { primitives as web } from "../../src/signatures/primitives-web.js";

const secret = `whsec_${Buffer.alloc(32, 1).toString("base64")}`;
const otherSecret = `whsec_${Buffer.alloc(32, 2).toString("base64")}`;
const body = '{"name":"Zoë 🎉", "escaped":"\\u001B \\/"}';
const id = "msg_1";

function keyPair() {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const { d, x } = privateKey.export({ format: "jwk" });
  const [seed, half] = [Buffer.from(d!, "base64url"), Buffer.from(x!, "base64url")];
  return {
    signing: `whsk_${Buffer.concat([seed, half]).toString("base64")}`,
    verifying: `whpk_${half.toString("base64")}`,
    publicKey,
    seed,
    half,
  };
}

const pair = keyPair();
const customScheme = {
  signatureHeader: "Acme-Signature",
  timestampHeader: "Acme-Time",
  idHeader: "Acme-Id",
  signed: "v0:{id}:{timestamp}:{body}",
  hash: "sha512",
  encoding: "base64",
  prefix: "v0=",
} as const;

const CASES: any[] = [
  ...["standard", "svix", "x-webhook-v1", "x-webhook-sha256", "stripe", "github"].map((scheme) => ({ scheme })),
  { scheme: "custom", customScheme },
  { scheme: "standard-ed25519", signing: pair.signing, verifying: pair.verifying, wrong: keyPair().verifying },
];

const codeOf = (verifying: Promise<void>) =>
  verifying.then(
    () => "accepted",
    (error) => (error instanceof VerificationError ? error.code : Promise.reject(error)),
  );

describe.each(CASES)("$scheme", ({ signing = secret, verifying = secret, wrong = otherSecret, ...scheme }) => {
  const signed = (options = {}) => sign({ ...scheme, secret: signing, id, body, ...options });
  const judge = (headers: any, options = {}) =>
    codeOf(verify({ ...scheme, secret: verifying, body, headers, ...options }));

  test("verifies what it signed, whatever the bytes", async () => {
    await fc.assert(
      fc.asyncProperty(fc.uint8Array(), async (bytes) => {
        expect(await judge(await signed({ body: bytes }), { body: bytes })).toBe("accepted");
      }),
      { numRuns: 30 },
    );
  });

  test("takes Headers, any case of name, and text or bytes", async () => {
    const headers = await signed();
    const shouted = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toUpperCase(), [value]]));
    expect(await judge(new Headers(headers), { body: new TextEncoder().encode(body).buffer })).toBe("accepted");
    expect(await judge(shouted, { body: Buffer.from(body) })).toBe("accepted");
  });

  test("tells a changed body, a wrong secret and missing headers apart from success", async () => {
    const headers = await signed();
    expect(await judge(headers, { body: `${body} ` })).toBe("signature_mismatch");
    expect(await judge(headers, { secret: wrong })).toBe("signature_mismatch");
    expect(await judge(headers, { secret: undefined, secrets: [wrong, verifying] })).toBe("accepted");
    expect(await judge({})).toBe("missing_header");
  });

  test("accepts five minutes either way, and no more where the time is signed", async () => {
    const now = new Date("2026-03-01T00:00:00Z");
    const headers = await signed({ now });
    const after = (seconds: number, options = {}) =>
      judge(headers, { now: new Date(+now + seconds * 1000), ...options });
    expect([await after(300), await after(-300), await after(900, { toleranceSeconds: 900 })]).toEqual(
      Array(3).fill("accepted"),
    );
    expect([await after(301), await after(-301)]).toEqual(
      Array(2).fill(scheme.scheme === "github" ? "accepted" : "timestamp_out_of_range"),
    );
  });

  test("any text in the signature header is a VerificationError, never a crash or a pass", async () => {
    const headers = await signed();
    const names = Object.keys(headers).filter((name) => /signature/i.test(name));
    const piece = fc.oneof(
      fc.constantFrom("v1", "v1a", ",", "=", " ", "t=", "sha256=", "v0=", "AAAA", "1"),
      fc.string(),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(piece), async (pieces) => {
        const forged = Object.fromEntries(names.map((name) => [name, pieces.join("")]));
        expect(await judge({ ...headers, ...forged })).not.toBe("accepted");
      }),
    );
  });

  test.each([undefined, "", `${secret}\n`, ` ${secret}`, `v1,${secret}`, `"${secret}"`])(
    "names the secret %j as unusable",
    async (bad) => {
      expect(await judge(await signed(), { secret: bad })).toBe("unusable_secret");
    },
  );
});

describe("against other implementations", () => {
  test("standardwebhooks, both ways", async () => {
    expect(new Webhook(secret).verify(body, await sign({ scheme: "standard", secret, id, body }))).toEqual(
      JSON.parse(body),
    );
    const now = new Date();
    const theirs = {
      "svix-id": id,
      "svix-timestamp": `${Math.floor(+now / 1000)}`,
      "svix-signature": new Webhook(secret).sign(id, now, body),
    };
    expect(await codeOf(verify({ scheme: "standard", secret, body, headers: theirs }))).toBe("accepted");
  });

  test("svix, from the svix-* headers alone", async () => {
    const all = Object.entries(await sign({ scheme: "svix", secrets: [otherSecret, secret], id, body }));
    const headers = Object.fromEntries(all.filter(([name]) => name.startsWith("svix-")));
    expect(new SvixWebhook(secret).verify(body, headers)).toEqual(JSON.parse(body));
  });

  test("stripe, both ways", async () => {
    const ours = await sign({ scheme: "stripe", secrets: [otherSecret, secret], id, body });
    expect(Stripe.webhooks.constructEvent(body, ours["Stripe-Signature"], secret)).toEqual(JSON.parse(body));
    const headers = { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload: body, secret }) };
    expect(await codeOf(verify({ scheme: "stripe", secret, body, headers }))).toBe("accepted");
  });

  test("octokit", async () => {
    expect(await sign({ scheme: "github", secret, id, body, eventType: "push" })).toEqual({
      "X-Hub-Signature-256": await octokit.sign(secret, body),
      "X-GitHub-Delivery": id,
      "X-GitHub-Event": "push",
      "webhook-id": id,
    });
  });

  test("node:crypto, for the schemes that have no library", async () => {
    const options = { secret, id, body, now: new Date(1_700_000_000_000) };
    const hex = createHmac("sha256", secret).update(`1700000000.${body}`).digest("hex");
    expect(await sign({ scheme: "x-webhook-v1", ...options })).toEqual({
      "X-Webhook-Id": id,
      "X-Webhook-Signature": `t=1700000000,v1=${hex}`,
    });
    expect(await sign({ scheme: "x-webhook-sha256", ...options })).toEqual({
      "X-Webhook-Id": id,
      "X-Webhook-Timestamp": "1700000000",
      "X-Webhook-Signature": `sha256=${hex}`,
    });
    const custom = await sign({ scheme: "custom", customScheme, ...options });
    expect(custom["Acme-Signature"]).toBe(
      `v0=${createHmac("sha512", secret).update(`v0:${id}:1700000000:${body}`).digest("base64")}`,
    );
    const [version, signature] = (await sign({ scheme: "standard-ed25519", ...options, secret: pair.signing }))[
      "webhook-signature"
    ].split(",");
    expect(version).toBe("v1a");
    expect(
      nodeVerify(null, Buffer.from(`${id}.1700000000.${body}`), pair.publicKey, Buffer.from(signature, "base64")),
    ).toBe(true);
  });

  test("Web Crypto gives what node:crypto gives", async () => {
    const parts = ["a.", Uint8Array.of(0, 255, 128)];
    for (const hash of ["sha1", "sha256", "sha512"] as const) {
      for (const encoding of ["hex", "base64"] as const) {
        expect(await web.hmac(hash, pair.seed, parts, encoding)).toBe(node.hmac(hash, pair.seed, parts, encoding));
      }
    }
    const signature = await web.ed25519Sign(pair.seed, parts);
    expect(Buffer.from(signature)).toEqual(await node.ed25519Sign(pair.seed, parts));
    expect(await web.ed25519Verify(pair.half, parts, signature)).toBe(true);
    expect(await web.ed25519Verify(pair.half, ["b"], signature)).toBe(false);
  });
});

test.each([0, 1, 2])("the good signature is found in place %i of three", async (place) => {
  const secrets = [otherSecret, otherSecret].toSpliced(place, 0, secret);
  for (const scheme of ["standard", "stripe", "x-webhook-v1"] as const) {
    expect(await codeOf(verify({ scheme, secret, body, headers: await sign({ scheme, secrets, id, body }) }))).toBe(
      "accepted",
    );
  }
});

test("a header of the wrong form is malformed, not a mismatch", async () => {
  const good = await sign({ scheme: "standard", secret, id, body });
  for (const bad of [{ "webhook-signature": "v1" }, { "webhook-signature": "v1," }, { "webhook-timestamp": "1e9" }]) {
    expect(await codeOf(verify({ scheme: "standard", secret, body, headers: { ...good, ...bad } }))).toBe(
      "malformed_header",
    );
  }
});

test("mistakes of the calling program are named", async () => {
  const forged = await sign({ scheme: "stripe", secret: "w", id, body });
  await expect(
    verify({ scheme: "stripe", secret, secrets: otherSecret as any, body, headers: forged }),
  ).rejects.toThrow(/must be an array/);
  await expect(verify({ scheme: "stripe", secret, body: {} as any, headers: {} })).rejects.toThrow(/raw bytes/);
  await expect(verify({ scheme: "stripe", secret, body, headers: {}, toleranceSeconds: Number.NaN })).rejects.toThrow(
    /toleranceSeconds/,
  );
  await expect(sign({ scheme: "toString" as any, secret, id, body })).rejects.toThrow(/Unknown scheme/);
  await expect(sign({ scheme: "standard", secret, id: "a\r\nb", body })).rejects.toThrow(/id must/);
  for (const fault of [
    { signed: "{id}" },
    { signed: "{body}{url}" },
    { timestampHeader: "T" },
    { signatureHeader: "a b" },
  ]) {
    const described = { signatureHeader: "S", ...fault };
    await expect(sign({ scheme: "custom", customScheme: described, secret, id, body })).rejects.toThrow(
      /custom scheme is unusable/,
    );
  }
});
