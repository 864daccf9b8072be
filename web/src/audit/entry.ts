import { useQuery } from "@tanstack/react-query";
import type { AuditEntryOut } from "../../../dist/api/routes/instance/audit";
import { call, type Query, withQuery } from "../api/client";
import { type Paged, useTrail } from "../api/queries";
import type { Page, Reply } from "../api/types";

export type Entry = Reply<typeof AuditEntryOut>;

export const AUDIT = "/api/v1/audit";
const PAGE_SIZE = 25;
/** A page reads on until it has this many changes, so that a run of reads cannot fill it. */
const ENOUGH_CHANGES = 10;
const MAX_CALLS = 20;

export const isRead = ({ action }: Entry): boolean => action.endsWith(".read");

/** Reads the audit log a page at a time. With `foldsReads`, reads of secrets do not count towards a page. */
export function useEntries(query: Query, foldsReads: boolean): Paged<Entry> {
  const list = withQuery(AUDIT, query);
  const trail = useTrail(list);
  const result = useQuery<Page<Entry>>({
    queryKey: ["audit", list, trail.iterator],
    async queryFn({ signal }) {
      const data: Entry[] = [];
      let iterator = trail.iterator ?? null;
      for (let calls = 1; ; calls++) {
        const page = await call<Page<Entry>>("GET", AUDIT, {
          query: { ...query, limit: PAGE_SIZE, iterator },
          raw: [],
          signal,
        });
        data.push(...page.data);
        const counted = data.filter((entry) => !(foldsReads && isRead(entry))).length;
        if (page.done || counted >= ENOUGH_CHANGES || calls === MAX_CALLS) return { ...page, data };
        iterator = page.iterator;
      }
    },
  });
  return trail.paged(result);
}
