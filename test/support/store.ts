import { onTestFinished } from "vitest";
import { judgeResponse } from "../../src/destinations/http/statuses.js";
import { kindsWith } from "../../src/destinations/kinds.js";
import { LEASE_MS } from "../../src/domain/attempts/waiting.js";
import { createIds } from "../../src/domain/ids.js";
import { pageRequest } from "../../src/domain/paging.js";
import { LIBRARY } from "../../src/domain/principal.js";
import { DAY } from "../../src/domain/quantities.js";
import { revise } from "../../src/endpoints/draft.js";
import { toMessage } from "../../src/sending/event.js";
import { parseDatabase } from "../../src/settings.js";
import { openStore } from "../../src/store/open.js";
import { KEY, tempDatabase } from "./database.js";

const newId = createIds();
const PAGE = pageRequest({}, "ascending", null);
export const T0 = Date.parse("2026-01-01T00:00:00Z");

/** The stored fields of an application's endpoint, given what a user would set. */
export function endpointFields(changes = {}) {
  const draft = revise(
    undefined,
    { url: "https://hooks.example", ...changes },
    {
      kind: "app",
      policy: { allowNetwork: [], allowHttp: false },
      signatureScheme: "standard",
      kinds: kindsWith([]),
    } as any,
    LIBRARY,
  );
  return { ...draft.fields, sealed: "" };
}

/**
 * A store with one endpoint, and a time that only the test moves. Nothing is sent. `changes` are what a user would set
 * on the endpoint, and the fields in `stored` go to the store unchecked.
 */
export async function withStore({ stored, ...changes }: any = {}, given?: string) {
  const database = given ?? (await tempDatabase());
  const { store, vault } = await openStore(parseDatabase(database), Buffer.from(KEY, "base64"));
  onTestFinished(() => store.close());
  const time = { now: T0 };
  const fields = { uid: "acme", name: "Acme", metadata: {}, throttleRate: null };
  const ownerKey = (
    await store.owners.create({
      kind: "app",
      id: newId("app", T0),
      fields,
      now: T0,
      ifExists: "conflict",
      idempotency: null,
    })
  ).owner.key;
  const endpoint = await store.endpoints.create({
    owner: { key: ownerKey, kind: "app" },
    id: newId("ep", T0),
    fields: { ...endpointFields(changes), ...stored },
    keyFingerprint: vault.fingerprint,
    now: T0,
    idempotency: null,
  });
  const ownerVersion = (await store.owners.get("app", "acme")).version;

  /** A list of overrides makes a batch. */
  const accept = (overrides: object | object[] = {}, acceptance = {}, routing = {}): Promise<any> => {
    const messages = [overrides].flat().map((each) => {
      const message = { ...toMessage({ type: "a", payload: {} }, newId("msg", time.now), time.now, 1000), ...each };
      return { message, waiting: [endpoint.key], leased: [], placed: null, ...routing };
    });
    return store.messages.accept({
      ownerKey,
      ownerVersion,
      catalogue: null,
      node: null,
      idempotency: null,
      outboxKeys: null,
      messages,
      ...acceptance,
    });
  };
  const join = () => store.nodes.join(time.now + LEASE_MS, vault.fingerprint);
  async function grant(node: number, wanted = {}, handlers = "") {
    const want = {
      endpointKey: endpoint.key,
      revision: 0,
      start: 1,
      prefetch: 0,
      counted: true,
      maxBytes: 1e9,
      maxDeliveryBytes: Infinity,
      newestFirst: false,
      heldBackBefore: null,
      afterTenant: "",
      perTenant: null,
      debounces: false,
      handler: null,
      ...wanted,
    };
    const grants = await store.queue.claim({
      node,
      now: time.now,
      retentionMs: 30 * DAY,
      disableAfterMs: DAY,
      maxBytes: 1e9,
      handlers,
      wants: [want],
    });
    return grants[0];
  }
  const claim = async (node: number, start = 1, maxBytes = 1e9, maxDeliveryBytes = Infinity) =>
    (await grant(node, { start, maxBytes, maxDeliveryBytes }))?.runs ?? [];
  function settle({ message: _, ...run }: any, next: any, statusCode = 200, error: any = null) {
    const attempt = {
      id: newId("atmpt", time.now),
      url: "",
      startedAt: time.now,
      durationMs: 1,
      payloadBytes: 2,
      statusCode,
      response: null,
      error,
    };
    const { cause } = judgeResponse({ statusCode, retryAfter: null }, "brief", 0, 0);
    return store.queue.settle({
      ...run,
      now: time.now,
      revision: 1,
      notice: null,
      disableAfterMs: DAY,
      attempts: [attempt],
      next: { ...next, cause },
    });
  }
  /** Lets every lease run out, and has a new node take over. */
  async function takeOver() {
    time.now += LEASE_MS + 1;
    const self = await join();
    await store.nodes.reclaim({ self, now: time.now, limit: 100 });
    return self;
  }
  return {
    ...{ store, database, time, endpoint, accept, join, grant, claim, settle, takeOver },
    state: async (messageKey: number) => (await store.deliveries.byMessage(messageKey, PAGE)).data[0],
    log: async (messageKey: number) =>
      (await store.attempts.list({ messageKey }, PAGE, false)).data.map((each) => each.error?.code ?? each.statusCode),
  };
}
