import Database from "better-sqlite3";
import pg from "pg";
import { expect, vi } from "vitest";
import { isPostgres } from "../../support/database.js";

const KEYS = 16;

/** The `n`th event of an ordering key. */
export interface Numbered {
  key: string;
  n: number;
}

/** Waits for assertions to pass. `expect.poll` needs to know its test, and cannot among concurrent ones. */
export const until = <Result>(check: () => Promise<Result> | Result) =>
  vi.waitFor(check, { timeout: 150_000, interval: 50 });

/**
 * Numbered events on many keys. `send` resolves when a round of them has been acknowledged, and `through` counts those that
 * have come out at the other end.
 */
export function createTraffic(
  roundSize: number,
  send: (events: Numbered[]) => Promise<unknown>,
  through: () => Promise<number>,
) {
  const acknowledged: Numbered[] = [];
  async function round() {
    const places = Array.from({ length: roundSize }, (_, index) => acknowledged.length + index);
    const events = places.map((place) => ({ key: `key-${place % KEYS}`, n: Math.floor(place / KEYS) }));
    await send(events);
    acknowledged.push(...events);
  }
  return {
    acknowledged,
    round,
    /** Keeps a backlog of two or three rounds, until two more rounds' worth have come through. */
    async flow() {
      const goal = (await through()) + 2 * roundSize;
      await until(async () => {
        while (acknowledged.length - (await through()) < 2 * roundSize && (await through()) < goal) await round();
        expect(await through(), `events that came through, of ${acknowledged.length}`).toBeGreaterThanOrEqual(goal);
      });
    },
  };
}

/** Lists how what arrived breaks the promises. With `mayRepeatLast`, an event may come again until its key's next one has. */
export function findings(acknowledged: Numbered[], arrived: Numbered[], { mayRepeatLast }: { mayRepeatLast: boolean }) {
  const nameOf = ({ key, n }: Numbered) => `${key} #${n}`;
  const sent = new Set(acknowledged.map(nameOf));
  const [seen, latest] = [new Set<string>(), new Map<string, number>()];
  const found: string[] = [];
  for (const event of arrived) {
    const [name, last] = [nameOf(event), latest.get(event.key) ?? -1];
    if (!sent.has(name)) found.push(`never sent: ${name}`);
    else if (seen.has(name) && !(mayRepeatLast && event.n === last)) found.push(`repeated: ${name}`);
    else if (event.n < last) found.push(`out of order: ${name}`);
    seen.add(name);
    latest.set(event.key, Math.max(last, event.n));
  }
  return [...found, ...[...sent].filter((name) => !seen.has(name)).map((name) => `lost: ${name}`)];
}

/**
 * Runs `work` while nothing can be written to a table. That holds Hookwright between a broker's step and its own commit,
 * which is the worst moment for a kill, and one that chance would seldom hit.
 */
export async function withoutCommits<Result>(database: string, table: string, work: () => Promise<Result>) {
  if (isPostgres(database)) {
    const client = new pg.Client(database);
    await client.connect();
    try {
      await client.query(`BEGIN; LOCK TABLE hookwright.${table} IN SHARE MODE`);
      return await work();
    } finally {
      await client.end();
    }
  }
  const db = new Database(database, { timeout: 0 });
  try {
    await vi.waitFor(() => db.exec("BEGIN IMMEDIATE"), { timeout: 60_000, interval: 1 });
    return await work();
  } finally {
    db.close();
  }
}
