import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { lazy, StrictMode, Suspense } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/queries";
import { IS_PORTAL, ROOT } from "./session/place";
import { watchAddress } from "./session/token";
import { CrashBoundary } from "./ui/crash-boundary";
import { ignoreDoubleClicks } from "./ui/double-clicks";
import { keepFocus } from "./ui/focus";
import { createGuardedHistory, GuardedRouter } from "./ui/guarded-router";
import { restoreTheme } from "./ui/theme";
import { Toasts } from "./ui/toast";

restoreTheme();
watchAddress();
ignoreDoubleClicks();
keepFocus();

// A customer's browser never loads the operator's pages.
const App = IS_PORTAL
  ? lazy(async () => ({ default: (await import("./portal/portal")).Portal }))
  : lazy(async () => ({ default: (await import("./operator/operator")).Operator }));

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <GuardedRouter history={createGuardedHistory()} basename={IS_PORTAL ? `${ROOT}/portal` : ROOT}>
        <CrashBoundary>
          <Suspense>
            <App />
          </Suspense>
        </CrashBoundary>
        <Toasts />
      </GuardedRouter>
    </QueryClientProvider>
  </StrictMode>,
);
