import { type ReactNode, useSyncExternalStore } from "react";
import {
  UNSAFE_createBrowserHistory as createBrowserHistory,
  unstable_HistoryRouter as HistoryRouter,
  parsePath,
  type To,
} from "react-router";
import { Button } from "./button";
import { Dialog } from "./dialog";
import { confirmLeaving, discarding, hasUnsaved, isAllSaving } from "./unsaved";

type History = ReturnType<typeof createBrowserHistory>;

/** React Router's own `useBlocker` needs its data router, which is too large for the portal's first load. */
export function createGuardedHistory(): History {
  const browser = createBrowserHistory({ v5Compat: true });
  let shown = browser.location;

  function leaves(to: To, replacing?: boolean): boolean {
    const { pathname, search = "" } = typeof to === "string" ? parsePath(to) : to;
    // Filters replace the query, and leave the page's forms in place.
    return pathname !== shown.pathname || (!replacing && search !== shown.search);
  }

  const guarded = (method: "push" | "replace") => (to: To, state?: unknown) => {
    const go = (): void => browser[method](to, state);
    // A form may move on as the last step of saving. A click meanwhile is the user's, and the save may yet fail.
    const bySave = isAllSaving() && window.event?.type !== "click";
    if (bySave || !leaves(to, method === "replace")) go();
    else confirmLeaving(go);
  };

  const listen: History["listen"] = (listener) =>
    browser.listen((update) => {
      if (update.action === "POP" && leaves(update.location) && hasUnsaved()) {
        // Back cannot be refused, so the form's address is put on top again while the user is asked.
        browser.push(shown);
        confirmLeaving(() => browser.go(-1));
      } else {
        shown = update.location;
        listener(update);
      }
    });

  addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
  return Object.assign(Object.create(browser), { push: guarded("push"), replace: guarded("replace"), listen });
}

function DiscardQuestion() {
  const discard = useSyncExternalStore(discarding.subscribe, discarding.get);
  if (!discard) return null;
  const close = (): void => discarding.set(null);
  return (
    <Dialog title="Discard your changes?" onClose={close}>
      <p>What you have entered has not been saved.</p>
      <footer className="dialog-actions">
        <Button variant="danger" onClick={() => [close(), discard()]}>
          Discard
        </Button>
        <Button variant="primary" data-first-focus onClick={close}>
          Keep editing
        </Button>
      </footer>
    </Dialog>
  );
}

/** This router asks before it leaves a form that has unsaved changes. */
export function GuardedRouter({ children, ...router }: { history: History; basename: string; children: ReactNode }) {
  return (
    <HistoryRouter {...router}>
      {children}
      <DiscardQuestion />
    </HistoryRouter>
  );
}
