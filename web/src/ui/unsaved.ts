import { type RefObject, useEffect } from "react";
import { signal } from "./signal";

// What is typed into a form stays in that form. It may be a secret or one customer's, so it never goes into storage.

interface Draft {
  /** The form's values before the user changed them. */
  base: string;
  touched: boolean;
  saving: boolean;
  /** Whether the user has typed since the form was last submitted. */
  typed: boolean;
}

const drafts = new Map<HTMLFormElement, Draft>();

/** Empty values are left out, so that a field that only appears is not taken for a change. */
const valuesOf = (form: HTMLFormElement): string =>
  JSON.stringify(
    [...new FormData(form)]
      .map(([name, value]) => [name, typeof value === "string" ? value : value.name])
      .filter(([, value]) => value),
  );

function unsavedIn(within: Node): [HTMLFormElement, Draft][] {
  return [...drafts].filter(([form, { base, touched }]) => touched && within.contains(form) && valuesOf(form) !== base);
}

export const hasUnsaved = (within: Node = document): boolean => unsavedIn(within).length > 0;

/** Says whether all that is unsaved is being saved now. */
export const isAllSaving = (): boolean => unsavedIn(document).every(([, { saving }]) => saving);

/** What to do if the user agrees to discard their changes, or null while they are not being asked. */
export const discarding = signal<(() => void) | null>(null);

/** Calls `leave` at once if nothing is unsaved, and otherwise when the user has agreed to lose it. */
export function confirmLeaving(leave: () => void, within: Node = document): void {
  if (hasUnsaved(within))
    discarding.set(() => {
      for (const [form, draft] of unsavedIn(within)) draft.base = valuesOf(form);
      leave();
    });
  else leave();
}

/** Watches a form for changes, for as long as it is shown. */
export function useDraftOf(ref: RefObject<HTMLFormElement | null>, watched: boolean): void {
  useEffect(() => {
    const form = ref.current;
    if (!form || !watched) return;
    const draft: Draft = { base: valuesOf(form), touched: false, saving: false, typed: false };
    // Fields may be filled in by a later read, so the base is taken again just before the user's first change.
    const touch = ({ type }: Event): void => {
      if (type === "input") draft.typed = true;
      else if (!draft.touched) draft.base = valuesOf(form);
      draft.touched = true;
    };
    const watching = new AbortController();
    for (const type of ["pointerdown", "keydown", "beforeinput", "drop", "input"])
      form.addEventListener(type, touch, { capture: true, signal: watching.signal });
    drafts.set(form, draft);
    return () => {
      watching.abort();
      drafts.delete(form);
    };
  }, [ref, watched]);
}

/** Runs `save`. The form counts as saved afterwards, unless that throws or resolves to false. */
export async function saveDraft(form: HTMLFormElement, save: () => unknown): Promise<void> {
  const draft = drafts.get(form);
  if (!draft) return void (await save());
  const sent = valuesOf(form);
  Object.assign(draft, { saving: true, typed: false });
  try {
    if ((await save()) !== false) Object.assign(draft, { base: sent, touched: draft.typed });
  } finally {
    draft.saving = false;
  }
}
