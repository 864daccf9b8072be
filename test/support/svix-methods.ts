import * as v1 from "svix";
import * as v2 from "svix-v2";

export interface SdkCall {
  /** Such as `message.poller.poll`. */
  name: string;
  version: 1 | 2;
  method: string;
  path: string;
  query: string[];
  /** Whether the method reads the body of its reply. */
  readsReply?: boolean;
}

/** Reads as "x" in a path, and has every field, so that a call sends every query parameter that it can. */
const anything = (field: unknown): any =>
  new Proxy({}, { get: (_, name) => (name === Symbol.toPrimitive ? () => "x" : field) });

function* methodsOf(object: any, prefix: string): Generator<[string, (...args: unknown[]) => Promise<unknown>]> {
  const names = [...Object.keys(object), ...Object.getOwnPropertyNames(Object.getPrototypeOf(object))];
  for (const name of names.filter((name) => name !== "constructor" && name !== "requestCtx")) {
    if (typeof object[name] === "function") yield [prefix + name, object[name].bind(object)];
    else yield* methodsOf(object[name], `${prefix}${name}.`);
  }
}

/** The request that each method of both SDKs makes. None leaves the process. */
export async function sdkCalls(): Promise<SdkCall[]> {
  const calls: SdkCall[] = [];
  for (const [version, sdk] of [
    [1, v1],
    [2, v2],
  ] as const) {
    const sent: Omit<SdkCall, "name" | "version">[] = [];
    const fetch = async (url: any, { method }: any) => {
      sent.push({ method, path: url.pathname, query: [...url.searchParams.keys()] });
      return new Response(null, { status: 204 });
    };
    for (const [name, call] of methodsOf(new sdk.Svix("token", { serverUrl: "http://127.0.0.1", fetch }), "")) {
      // Some fail on the empty reply, by when they have made their request.
      const result = await call(...Array(6).fill(anything(["x"]))).catch(() => null);
      if (sent.length !== 1) throw new Error(`${name} made ${sent.length} requests`);
      calls.push({ name, version, readsReply: result !== undefined, ...sent.pop()! });
    }
  }
  return calls;
}
