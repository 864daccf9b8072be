import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { verify } from "../../src/signatures/index.js";
import { SAMPLE_CUSTOM_SCHEME, type SampleOptions, type SampleRequest } from "../../src/testing/samples.js";
import { NOW, outcomeOf, read, sample } from "../support/providers.js";

// A sample is usually signed by the same description that verifies it, so the two would agree on a mistake. These
// requests were signed at NOW, with the id 77, and are fixed: never write the file again from `sampleRequest`.
const VECTORS: { options: SampleOptions; request: SampleRequest }[] = JSON.parse(
  readFileSync(new URL("vectors.json", import.meta.url), "utf8"),
);

// ECDSA signatures and Mailgun's tokens are random.
const withoutChance = (request: SampleRequest) => {
  const { "x-twilio-email-event-webhook-signature": _, ...headers } = request.headers;
  const body = request.body.replace(/\b(token|signature)(":"|=)[0-9a-f]{50,}/g, "$1$2");
  return { ...request, headers, body };
};

describe.each(VECTORS)("vector %#, of $options.type", ({ options, request }) => {
  const { type } = options;
  const customScheme = type === "custom" ? (options.customScheme ?? SAMPLE_CUSTOM_SCHEME) : undefined;

  test("is accepted by a source, and by verify", async () => {
    expect(await outcomeOf(read(type, request, { customScheme: customScheme ?? null }))).toBe("accepted");
    if (type !== "generic-webhook") await verify({ ...request, scheme: type, customScheme, now: new Date(NOW) });
  });

  test("is what sampleRequest gives", async () => {
    expect(withoutChance(await sample(type, { id: "77", ...options }))).toEqual(withoutChance(request));
  });
});
