import { useEffect } from "react";
import { Outlet, useLocation } from "react-router";
import { CrashBoundary } from "./crash-boundary";

/** Holds the routed page. A crash in one section leaves the others usable. */
export function Main() {
  const { pathname } = useLocation();
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is to run on each new page
  useEffect(() => void scrollTo(0, 0), [pathname]);
  return (
    <main className="page" tabIndex={-1}>
      <CrashBoundary key={pathname.split("/")[1]}>
        <Outlet />
      </CrashBoundary>
    </main>
  );
}

export function SkipToMain({ className }: { className: string }) {
  return (
    <button type="button" className={`button ${className}`} onClick={() => document.querySelector("main")?.focus()}>
      Skip to the content
    </button>
  );
}
