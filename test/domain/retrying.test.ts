import fc from "fast-check";
import { expect, test } from "vitest";
import { judgeResponse } from "../../src/destinations/http/statuses.js";
import { judgeAttempt, retryAfterMs } from "../../src/domain/attempts/retrying.js";

const scheduleMs = [1000, 2000, 3000, 4000, 5000, 6000];
const NOW = Date.parse("2026-01-01T00:00:00Z");

function judge(
  statusCode: number,
  { retriesMade = 0, resend = false, retryAfter = null, roll = 0.5, ...policy }: any = {},
): any {
  const whole = { scheduleMs, clientErrors: "brief", guarantee: "at-least-once", ...policy };
  const result = judgeResponse({ statusCode, retryAfter }, whole.clientErrors, retriesMade, NOW);
  return judgeAttempt(result, { retriesMade, resend }, whole, roll);
}

/** How many attempts an endpoint that always gives this status gets, and why they end. */
function fate(statusCode: number, options = {}) {
  for (let retriesMade = 0; retriesMade < 100; retriesMade++) {
    const verdict = judge(statusCode, { retriesMade, ...options });
    if (verdict.kind !== "retry") return `${retriesMade + 1} ${verdict.reason ?? verdict.kind}`;
  }
  return "never ends";
}

test.each([
  [[200, 204, 299], "1 delivered", "1 delivered", "1 delivered"],
  [[0, 301, 307, 408, 409, 425, 429, 500, 503, 999], "7 exhausted", "7 exhausted", "7 exhausted"],
  [[400], "5 configuration", "7 exhausted", "1 configuration"],
  [[401, 403, 404], "7 exhausted", "7 exhausted", "1 configuration"],
  [[402, 405, 407, 414, 421, 426, 451, 499], "7 exhausted", "7 exhausted", "1 rejected"],
  [[413, 415, 422], "1 rejected", "7 exhausted", "1 rejected"],
  [[410], "1 gone", "1 gone", "1 gone"],
])("the response table for %j", (statuses, brief, retry, fail) => {
  for (const status of statuses) {
    expect(["brief", "retry", "fail"].map((clientErrors) => fate(status, { clientErrors }))).toEqual([
      brief,
      retry,
      fail,
    ]);
  }
});

test("at-most-once attempts and single resends are never retried", () => {
  expect(fate(500, { guarantee: "at-most-once" })).toBe("1 at_most_once");
  expect(fate(500, { resend: true })).toBe("1 resend_failed");
});

test("each wait is its step, give or take a fifth", () => {
  expect([0, 0.5, 1].map((roll) => judge(500, { retriesMade: 4, roll }).afterMs)).toEqual([4000, 5000, 6000]);
});

test("Retry-After postpones a retry, by a day at most, and never hastens one", () => {
  const wait = (retryAfter: string) => judge(429, { retryAfter, retriesMade: 1 }).afterMs;
  expect(wait("120")).toBe(120_000);
  expect(wait("Thu, 01 Jan 2026 00:10:00 GMT")).toBe(600_000);
  expect(wait("Thu Jan  1 00:10:00 2026")).toBe(600_000);
  expect(wait("99999999999")).toBe(86_400_000);
  for (const ignored of ["1", "-5", "soon", "", "Wed, 31 Dec 2025 00:00:00 GMT"]) expect(wait(ignored)).toBe(2000);
  fc.assert(fc.property(fc.string(), (text) => Number.isInteger(retryAfterMs(text, NOW))));
});
