import { BlockList, isIP } from "node:net";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isWithin, OPERATOR_POLICY, parseNetwork, refuseAddress } from "../../src/destinations/address-guard.js";
import { retryAfterMs } from "../../src/domain/attempts/retrying.js";
import { createIds, firstIdAt, timeOfId } from "../../src/domain/ids.js";
import { compareDecimals, parseDecimal } from "../../src/domain/json/decimal.js";
import { type JsonNode, jsonNodeOf } from "../../src/domain/json/json-node.js";
import { pointerSegments } from "../../src/domain/json/json-pointer.js";
import { isJson, nestsDeeperThan } from "../../src/domain/json/json-text.js";
import { resolveRef } from "../../src/domain/json/schema-parts.js";
import { pageOf, pageRequest } from "../../src/domain/paging.js";
import { DAY, formatDuration, formatSize, parseDuration, parseSize } from "../../src/domain/quantities.js";
import { firstUnmet, parseFilter } from "../../src/domain/routing/filter.js";
import { matchesType } from "../../src/domain/routing/routing.js";
import { dayOf } from "../../src/domain/routing/versions.js";
import { ApiVersion, closed, Instant, instantOf, TypePattern, text as textField } from "../../src/domain/schemas.js";
import { addTraceHeaders, parseTrace } from "../../src/domain/trace.js";
import { checker } from "../../src/domain/validation.js";
import { parseEncryptionKey } from "../../src/domain/vault.js";
import { readIterator, writeIterator } from "../../src/history/polling/iterator.js";
import { calledUrl, clientAddress } from "../../src/receiving/ingest/request.js";
import { nextCursor } from "../../src/receiving/reconciling/providers/github-api.js";
import { ProviderError } from "../../src/receiving/reconciling/providers/provider-api.js";
import { sampleOf } from "../../src/sending/contracts/sample.js";
import { parseSettings } from "../../src/settings.js";
import { toContent } from "../../src/store/shared/content.js";
import { MESSAGE_COLUMNS } from "../../src/store/shared/message-columns.js";
import { indent, parseReply, stringify } from "../../web/src/api/json.js";
import { launch, ROOT } from "../support/cli.js";
import { check, isInvalid, mutated, resultOf } from "../support/mutation.js";

const NOW = Date.UTC(2026, 0, 1);
const time = fc.integer({ min: 1, max: Date.UTC(9999, 0) });
const json = mutated(
  fc.json({ maxDepth: 2 }),
  '{ "a" : [1, -0.10e+2, {"b\\"}": "\\\\"}], "a": {"": [ ], "data": [null]},\n"payload": "\\ud800,:" }',
);

describe("JSON", () => {
  function plain(node: JsonNode): unknown {
    const members = [...node.members].map(([name, member]) => [name, plain(member)] as const);
    if (node.isArray) return members.map(([, value]) => value);
    if (node.isObject) return Object.fromEntries(members);
    const { scalar } = node;
    return typeof scalar === "object" && scalar !== null ? Number(node.text) : scalar;
  }

  test("a node of any bytes holds what JSON.parse finds, or there is none", () => {
    check(json, (written) => {
      const [node, text] = [jsonNodeOf(Buffer.from(written)), written.toWellFormed()];
      expect(JSON.stringify(node && plain(node))).toBe(isJson(text) ? JSON.stringify(JSON.parse(text)) : undefined);
      expect(nestsDeeperThan(written, written.length)).toBe(false);
    });
  });

  test("the dashboard indents, reads and writes any JSON without changing its value", () => {
    check(json.filter(isJson), (text) => {
      const value = JSON.stringify(JSON.parse(text));
      expect(JSON.stringify(JSON.parse(indent(text)))).toBe(value);
      expect(JSON.stringify(JSON.parse(stringify(parseReply(text, ["payload", "a"]))))).toBe(value);
    });
  });

  test("decimals are in the order of their doubles, wherever those differ", () => {
    const number = mutated(fc.double().map(String), "-0.00100e+3", "1E-400").filter(
      (text) => /^[-\d]\S*$/.test(text) && isJson(text),
    );
    check(fc.tuple(number, number), ([a, b]) => {
      const [x, y] = [parseDecimal(a), parseDecimal(b)];
      expect(compareDecimals(x, x)).toBe(0);
      expect(compareDecimals(x, y) + compareDecimals(y, x)).toBe(0);
      if (Number(a) < Number(b)) expect(compareDecimals(x, y)).toBe(-1);
    });
  });

  test("a pointer gives back the names that it was made from, and a reference finds only what is there", () => {
    check(fc.array(mutated("~01", "a/b")), (names) => {
      const pointer = names.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
      expect(pointerSegments(pointer)).toEqual(names);
    });
    const document = { a: { "b/c": 1 } };
    check(mutated("#/a/b~1c", "#/a/b%7E1c", "#/"), (ref) =>
      expect([undefined, document, document.a, 1]).toContain(resolveRef(document, ref)),
    );
  });

  test("any JSON is refused as a filter, or can judge any body", () => {
    const filter = mutated('{"/a/0":{"gte":1,"lt":1e30},"":{"in":["x",null,-2]},"/a~1":{"prefix":"p","exists":true}}');
    check(fc.tuple(filter.filter(isJson), json), ([text, body]) => {
      const conditions = resultOf(() => parseFilter(text), isInvalid);
      const unmet = conditions && firstUnmet(conditions, jsonNodeOf(Buffer.from(body)));
      if (unmet) expect(JSON.parse(text)[unmet.pointer][unmet.operator]).toEqual(JSON.parse(unmet.operand));
    });
  });

  test("an example is made from any schema, however wrong", () => {
    const keyword = fc.constantFrom(
      ..."type format pattern items properties allOf oneOf $ref minItems maxLength minLength multipleOf".split(" "),
    );
    const { schema } = fc.letrec((tie) => ({
      schema: fc.dictionary(keyword, tie("value"), { maxKeys: 4 }),
      value: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom("string", "array", "number", "#", -1, 0.5, 1e308, { toString: 1 }),
        mutated("^[A-Z]{2}\\d+$"),
        tie("schema"),
        fc.array(tie("schema"), { maxLength: 2 }),
      ),
    }));
    check(fc.tuple(schema, fc.constantFrom("string", "array", "integer")), ([fields, type]) =>
      expect(resultOf(() => sampleOf({ type, ...fields }), isInvalid) ?? {}).toBeDefined(),
    );
  });
});

describe("settings and fields", () => {
  test("a duration or a size is a whole number that reads back the same, or is refused by name", () => {
    const own = /is not (a duration|a size|between)/;
    check(mutated("250ms", "1.5 h", "30d"), (text) => {
      const ms = resultOf(() => parseDuration(text, 0, 3660 * DAY), own);
      if (ms !== undefined) expect(parseDuration(formatDuration(ms), 0, Infinity)).toBe(ms);
    });
    check(mutated("512KiB", "1.25 MiB", "7B"), (text) => {
      const bytes = resultOf(() => parseSize(text, 0, 2 ** 36), own);
      if (bytes !== undefined) expect(parseSize(formatSize(bytes), 0, Infinity)).toBe(bytes);
    });
  });

  test("a database, a URL or a key is taken, or is refused in our own words", () => {
    const name = fc.constantFrom("database", "egressProxy", "publicUrl");
    check(fc.tuple(name, mutated("postgres://u:p@h/db", "http://proxy:3128/", "./a.db")), ([option, text]) =>
      resultOf(() => parseSettings({ [option]: text }), new RegExp(`^${option}: must be`)),
    );
    check(mutated(Buffer.alloc(32, 251).toString("base64")), (text) =>
      expect(resultOf(() => parseEncryptionKey(text), /^must be 32 bytes/)?.length ?? 32).toBe(32),
    );
  });

  test("a text far over its length is refused without running its pattern over all of it", () => {
    expect(() => checker(closed({ name: textField(9) }))({ name: "€a".repeat(1e7) })).toThrow(
      /name: must not have more/,
    );
  });

  test("such a text is also refused in a process that has stopped optimising its patterns", async () => {
    const program = `
      const { checker } = await import("./dist/domain/validation.js");
      const { closed, text } = await import("./dist/domain/schemas.js");
      checker(closed({ name: text(9) }))({ name: "€a".repeat(1e7) });`;
    const flags = ["--no-regexp-optimization", "--input-type=module", "--eval", program];
    expect((await launch(process.execPath, flags, { cwd: ROOT }).exited).stderr).toMatch(/name: must not have more/);
  });

  test("a pattern, a version or a time that passes its schema means something", () => {
    const [pattern, version, instant] = [TypePattern, ApiVersion, Instant].map((field) => {
      const checkField = checker(closed({ field }));
      return (text: string) => resultOf(() => checkField({ field: text }), isInvalid) !== undefined;
    });
    check(mutated("invoice.*", "orders/create", "*").filter(pattern), (text) => {
      expect(matchesType(text, text.replace("*", ""))).toBe(true);
      expect(matchesType(text, `${text.replace("*", "")}x`)).toBe(text.endsWith("*"));
    });
    check(mutated("2026-01", "2024-12-31").filter(version), (text) => expect(Date.parse(dayOf(text))).not.toBeNaN());
    check(mutated("2026-12-31T23:59:60Z", "0000-01-01T00:00:00.123456+14:00").filter(instant), (text) =>
      expect(resultOf(() => instantOf("at", text), isInvalid) ?? 0).toSatisfy(Number.isSafeInteger),
    );
  });
});

describe("ids and iterators", () => {
  test("an id tells its time, and sorts between the bounds of that millisecond", () => {
    const newId = createIds();
    check(fc.integer({ min: 0, max: Date.UTC(8000, 0) }), (ms) => {
      const id = newId("msg", ms);
      expect([timeOfId(id), firstIdAt("msg", ms) < id, id < firstIdAt("msg", ms + 1)]).toEqual([ms, true, true]);
    });
  });

  test("a page's iterators lead from its rows, in either direction", () => {
    const request = pageRequest({}, "ascending", null);
    check(fc.stringMatching(/^[-_.a]{1,5}$/), (name) => {
      const { iterator, prevIterator } = pageOf([name], request, String);
      expect(pageRequest({ iterator }, "ascending", null)).toMatchObject({ from: name, backward: false });
      expect(pageRequest({ iterator: prevIterator }, "ascending", null)).toMatchObject({ from: name, backward: true });
    });
  });

  test("a poller's iterator reads back, and a changed one is refused", () => {
    const place = fc.tuple(fc.maxSafeNat(), fc.maxSafeNat());
    const span = fc.record({
      from: place,
      to: place,
      cutoff: fc.option(fc.record({ time, through: place })),
      eventType: fc.option(fc.string({ minLength: 1 })),
      channel: fc.constantFrom(null, "eu"),
    });
    check(span, (each) => expect(readIterator("ep_1", writeIterator("ep_1", each))).toEqual(each));
    const valid = writeIterator("ep_1", fc.sample(span, 1)[0]);
    check(mutated(valid), (text) =>
      expect(resultOf(() => readIterator("ep_1", text), isInvalid) !== undefined).toBe(text === valid),
    );
  });
});

describe("headers and addresses", () => {
  test("a trace is dropped, or can be stored and sent on", () => {
    const traceparent = mutated("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01");
    check(fc.record({ traceparent, tracestate: mutated('a=1, b@c=x"]\\') }), (options) => {
      const message: any = { params: '{"a":1}', trace: parseTrace(options), channels: null, tags: null };
      const stored = toContent(Object.fromEntries(MESSAGE_COLUMNS.map(({ name, of }) => [name, of(message)])) as any);
      const headers: string[] = [];
      if (stored.trace) addTraceHeaders(headers, stored.trace, true);
      expect(stored).toMatchObject({ params: '{"a":1}', trace: message.trace });
      expect(headers.join("\n")).toMatch(/^(traceparent\n00(-[\da-f]+){3}(\ntracestate\n[ -~]{1,512})?)?$/);
    });
  });

  test("Retry-After is a wait of at most a day, and a date means that time", () => {
    check(mutated("120", "1.5", "Thu, 01 Jan 2026 00:10:00 GMT", "Thursday, 01-Jan-26 00:10:00 GMT"), (text) =>
      expect(retryAfterMs(text, NOW)).toSatisfy((ms: number) => Number.isInteger(ms) && ms >= 0 && ms <= DAY),
    );
    check(fc.nat(86_400), (s) => expect(retryAfterMs(new Date(NOW + s * 1000).toUTCString(), NOW)).toBe(s * 1000));
  });

  test("a Link header gives its next cursor, none, or a provider's error", () => {
    const cursorIn = (link: string) => nextCursor({ status: 200, text: "", headers: { get: () => link } as never });
    const link = (cursor: string) =>
      `<https://h/x?cursor=old>; rel="prev", <https://h/x?per_page=1&cursor=${encodeURIComponent(cursor)}>; rel="next"`;
    check(fc.string({ minLength: 1 }), (cursor) => expect(cursorIn(link(cursor))).toBe(cursor));
    const isOwn = (error: unknown) => error instanceof ProviderError;
    check(mutated(link("v1_2")), (text) => expect(resultOf(() => cursorIn(text), isOwn)).not.toBe(""));
  });

  test("a network holds the addresses that Node's own list says it does", () => {
    check(fc.tuple(fc.ipV4(), fc.nat(32), fc.nat(255)), ([base, length, last]) => {
      const [list, address] = [new BlockList(), base.replace(/\d+$/, String(last))];
      list.addSubnet(base, length);
      for (const spelling of [address, `::ffff:${address}`])
        expect(isWithin(spelling, [parseNetwork(`${base}/${length}`)])).toBe(list.check(address));
    });
  });

  test("any text is a network or is refused, and is judged as an address", () => {
    check(mutated(fc.ipV4Extended(), fc.ipV6(), "10.0.0.0/8", "fd00::/8", "::ffff:1.2.3.4%eth0"), (text) => {
      const network = resultOf(() => parseNetwork(text), /is not a network such as/);
      if (network) expect(network[1]).toBeLessThanOrEqual(network[0].toByteArray().length * 8);
      const refusal = refuseAddress(text, "https:", OPERATOR_POLICY);
      expect(isWithin(text, OPERATOR_POLICY.allowNetwork)).toBe(refusal !== "is not an IP address");
    });
  });

  test("X-Forwarded-For gives an address or none, and nothing to the left of the client counts", () => {
    const trusted = [parseNetwork("10.0.0.0/8")];
    const from = (hops: string) => clientAddress({ peer: "10.0.0.1", headers: { "x-forwarded-for": hops } }, trusted);
    check(mutated("[2001:db8::1]:443, 10.0.0.2", "::ffff:192.0.2.1:80", "fe80::1%eth0"), (hops) => {
      expect(isIP(from(hops) ?? "::")).not.toBe(0);
      expect(from(`${hops},192.0.2.7, 10.0.0.3`)).toBe("192.0.2.7");
    });
  });

  test("the URL that was called keeps the request's query", () => {
    check(fc.tuple(mutated("https://h/a/?x=1#y"), mutated("a=1?b")), ([base, query]) =>
      expect(calledUrl({ target: `/in?${query}` } as never, base, null).endsWith(`?${query}`)).toBe(true),
    );
  });
});
