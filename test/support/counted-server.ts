import pino from "pino";
import type { SignInSettings } from "../../src/access/sign-in/sign-in-settings.js";
import { createServer } from "../../src/api/server.js";
import type { AtEnd } from "./folder.js";
import { TOKEN } from "./http.js";
import { openInstance } from "./instance.js";

type Groups = Record<string, Record<string, (...args: unknown[]) => unknown>>;

/**
 * Starts a server that trusts the test as its proxy, and notes each call to its store. It does not deliver, so that every
 * call is a request's. `other` is a second process on the same database.
 */
export async function startCountedServer(atEnd: AtEnd, signIn?: SignInSettings) {
  const instance = await openInstance({ trustProxy: ["127.0.0.1"] }, atEnd);
  const { hooks, database, logs } = instance;
  const store = hooks.holders.store as unknown as Groups;
  const calls: string[] = [];
  for (const [group, methods] of Object.entries(store)) {
    if (group === "clock" || methods?.constructor !== Object) continue;
    for (const [name, method] of Object.entries(methods))
      methods[name] = (...args) => {
        calls.push(`${group}.${name}`);
        return method(...args);
      };
  }
  const log = pino({ level: "warn" }, { write: (line) => void logs.push(JSON.parse(line)) });
  const api = await createServer(hooks, { adminToken: TOKEN, signIn, log });
  const url = await api.listen({ host: "127.0.0.1", port: 0 });
  atEnd(() => {
    api.server.closeAllConnections();
    return api.close();
  });
  const other = (await openInstance({ database, publicUrl: url }, atEnd)).hooks;

  /** Runs `work`, and gives its result with the store calls that it caused. */
  async function counting<Result>(work: () => Promise<Result>): Promise<[Result, string[]]> {
    const before = calls.length;
    return [await work(), calls.slice(before)];
  }
  return { ...instance, api, url, other, store, counting };
}

export const times = <Result>(count: number, each: (index: number) => Promise<Result>) =>
  Promise.all(Array.from({ length: count }, (_, index) => each(index)));
