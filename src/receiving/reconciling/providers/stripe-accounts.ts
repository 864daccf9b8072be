import { DAY, HOUR } from "../../../domain/quantities.js";
import type { ReconcileRun } from "../job.js";

// Stripe allows a business 10,000 reads a month, and more only for more payments. A read of every connected account in
// every run would pass that with four accounts, so an account is read less often the longer it has been quiet.

/** This pace spreads half of Stripe's allowance over a month. */
const MS_PER_READ = (30 * DAY) / 5000;
const LONGEST_GAP_MS = { least: 6 * HOUR, most: 7 * DAY };
const ACCOUNTS_PER_PAGE = 100;

interface Progress {
  /** The end of the latest period that was read. */
  readUntil: number;
  /** The start of the first period that has been put off since then, if any has. */
  owedSince: number | null;
}

interface Memo {
  accounts: Record<string, Progress & { activeAt: number }>;
  list?: Progress;
}

/** Decides when each connected account is read, and from when. A period that is put off is read later, and never skipped. */
export class AccountSchedule {
  readonly #run: ReconcileRun;
  readonly #memo: Memo;
  readonly #until: number;

  constructor(run: ReconcileRun) {
    this.#run = run;
    this.#memo = JSON.parse(run.memo?.text ?? '{"accounts":{}}') as Memo;
    this.#until = run.until.getTime();
  }

  /** Brings the accounts up to date. A function that lists them all is called every hour for each page that they fill, and at least daily. */
  async update(list: string[] | (() => Promise<string[]>)): Promise<void> {
    const { accounts, list: progress } = this.#memo;
    const pages = Math.ceil(Object.keys(accounts).length / ACCOUNTS_PER_PAGE);
    if (!Array.isArray(list) && progress && !this.#isDue(progress, Math.min(Math.max(pages, 1) * HOUR, DAY))) return;
    // A new account may have had events since the list was last read.
    const fresh = { readUntil: 0, owedSince: progress?.owedSince ?? null, activeAt: this.#until };
    const ids = Array.isArray(list) ? list : await list();
    this.#memo.accounts = Object.fromEntries(ids.map((id) => [id, accounts[id] ?? { ...fresh }]));
    this.#memo.list = { readUntil: this.#until, owedSince: null };
  }

  /** The accounts to read in this run, each with the time to read from. */
  due(): { account: string; sinceMs: number }[] {
    const accounts = Object.entries(this.#memo.accounts);
    const longestMs = Math.min(Math.max(accounts.length * MS_PER_READ, LONGEST_GAP_MS.least), LONGEST_GAP_MS.most);
    return accounts
      .filter(([, progress]) => this.#isDue(progress, Math.min(progress.readUntil - progress.activeAt, longestMs)))
      .map(([account, { owedSince }]) => ({ account, sinceMs: owedSince ?? this.#run.since.getTime() }));
  }

  noteRead(account: string, hadEvents: boolean): void {
    const activeAt = hadEvents ? this.#until : (this.#memo.accounts[account]?.activeAt ?? this.#until);
    this.#memo.accounts[account] = { readUntil: this.#until, owedSince: null, activeAt };
  }

  get size(): number {
    return Object.keys(this.#memo.accounts).length;
  }

  save(): void {
    if (this.#run.memo) this.#run.memo.text = JSON.stringify(this.#memo);
  }

  /** Whether `gapMs` has passed since the last read. If it has not, this run's period is noted as owed. */
  #isDue(progress: Progress, gapMs: number): boolean {
    // The clock has stepped back if the last read lies ahead.
    if (this.#until - progress.readUntil >= gapMs || this.#until < progress.readUntil) return true;
    progress.owedSince ??= this.#run.since.getTime();
    return false;
  }
}
