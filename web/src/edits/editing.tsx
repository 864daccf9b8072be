import { lazy, type ReactNode, Suspense, useReducer, useRef, useState } from "react";
import { call } from "../api/client";
import { stringify } from "../api/json";
import { change } from "../api/queries";
import { type Conflict, Edit, type Values } from "./edit";

const Conflicts = lazy(() => import("./conflicts"));

interface Options<Stored> {
  /** The reply's members to keep as RawJson, as the record was read. */
  raw?: readonly string[];
  /** Whether the whole page is left once the form has been saved, so that nothing need be read again. */
  leaves?: boolean;
  /** Reads the record, if that takes more than a GET of its path. */
  read?(): Promise<Stored>;
  /** Renames a field that the request calls otherwise than the record does. */
  bodyOf?(changes: Values): Values;
}

export interface Editor<Stored> {
  /** The record to draw the fields from. It stays as it is once the person has begun to edit. */
  record: Stored;
  /** Takes all the form's values, shaped as the record is, and sends those that were changed. Undefined keeps a field. */
  save(data: FormData, values: Values): Promise<void>;
  path: string;
  conflicts: Conflict[];
  /** This count rises when the fields must be drawn again from `record`. */
  drawn: number;
  touch(): void;
}

/**
 * Edits the record at `path`, so that a save neither undoes nor silently overwrites someone else's change. The form puts
 * its fields inside `Editing`. A form that also creates records gives no record then, and does not call `save`.
 */
export function useEditor<Stored extends object | undefined>(
  path: string,
  record: Stored,
  { raw, leaves, bodyOf, read = () => call<Stored>("GET", path, { raw }) }: Options<Stored> = {},
): Editor<Stored> {
  const write = (body: Values) => change("PATCH", path, bodyOf?.(body) ?? body, { refresh: !leaves });
  const begin = (opened: Stored) => new Edit(opened as object, { read: read as () => Promise<object>, write });
  const [{ edit, drawn, given }, setState] = useState(() => ({ edit: begin(record), drawn: 0, given: record }));
  const touched = useRef(false);
  const [, showConflicts] = useReducer((count: number) => count + 1, 0);

  // A form that nobody has touched follows its record, which may have come from the cache.
  if (!touched.current && record !== given && stringify(record) !== stringify(given)) {
    const isNews = stringify(record) !== stringify(edit.opened);
    setState({ edit: isNews ? begin(record) : edit, drawn: drawn + Number(isNews), given: record });
  }

  const touch = (): void => {
    touched.current = true;
  };

  async function save(data: FormData, values: Values): Promise<void> {
    touch();
    await edit.save(values, (field) => data.get(`conflict:${field}`)).finally(showConflicts);
    if (leaves) return;
    const next = begin(await read());
    touched.current = false;
    // The fields are drawn again only if they differ from what is stored, since that takes the focus from them.
    setState({ edit: next, drawn: drawn + Number(next.changesIn(values).size > 0), given });
  }

  return { record: edit.opened as Stored, save, path, conflicts: edit.conflicts, drawn, touch };
}

/** Holds the fields of an editor's form. Above them it asks which value to keep, where someone else has changed one too. */
export function Editing({ editor, children }: { editor: Editor<unknown>; children: ReactNode }) {
  const { path, conflicts, drawn, touch } = editor;
  return (
    <>
      <Suspense>
        {conflicts.length > 0 && <Conflicts key={stringify(conflicts)} api={path} conflicts={conflicts} />}
      </Suspense>
      <div key={drawn} className="stack" onFocusCapture={touch} onInputCapture={touch}>
        {children}
      </div>
    </>
  );
}
