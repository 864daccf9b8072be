import {
  type ComponentType,
  createContext,
  lazy,
  type ReactNode,
  Suspense,
  use,
  useEffect,
  useState,
  useSyncExternalStore,
} from "react";
import { queryClient, useApi } from "../api/queries";
import type { Whoami } from "../api/types";
import { signal } from "../ui/signal";
import { ErrorState, Loading } from "../ui/states";
import { hasUnsaved } from "../ui/unsaved";
import { lapse } from "./lapse";
import type { RenewalProps } from "./renewal";
import { dropRefused, signedOutBecause, token } from "./token";

// If its code cannot be fetched, as after an upgrade, the form must stay all the same.
const Renewal = lazy<ComponentType<RenewalProps>>(async () => ({
  default: (await import("./renewal").catch(() => undefined))?.Renewal ?? (() => null),
}));

/** The token that the pages were opened with. A later one takes them over only to save a form, and with the same access. */
const opener = signal(token.get());

/** The cache is cleared, so that what one token has seen is never shown to the next. */
function startAfresh(): void {
  queryClient.clear();
  opener.set(token.get());
  lapse.set("none");
}

token.subscribe(() => {
  // Signing in again in another tab first drops the session that has lapsed.
  const signedOut = token.get() === null && (lapse.get() === "none" || signedOutBecause() !== "session_ended");
  if (signedOut || !hasUnsaved()) startAfresh();
  else void queryClient.invalidateQueries();
});
lapse.subscribe(() => lapse.get() === "none" && token.get() === null && opener.get() !== null && startAfresh());

function giveUp(): void {
  const refused = token.get();
  lapse.set("none");
  if (refused !== null) dropRefused(refused);
}

const accessOf = ({ kind, app, source, capabilities, scopes, apps }: Whoami): string =>
  JSON.stringify([kind, app?.id, source?.id, capabilities, scopes, apps]);

const Session = createContext<Whoami | null>(null);

export function useSession(): Whoami {
  const session = use(Session);
  if (!session) throw new Error("useSession needs a SignedIn above it.");
  return session;
}

/** Shows `children` to a token or a session that the server accepts, and `otherwise` when there is none or it has expired. */
export function SignedIn({ children, otherwise }: { children: ReactNode; otherwise: ReactNode }) {
  const current = useSyncExternalStore(opener.subscribe, opener.get);
  return current === null ? otherwise : <Known key={current}>{children}</Known>;
}

function Known({ children }: { children: ReactNode }) {
  // The page asks again now and then, so that an idle one does not stay on show after its session has ended.
  const whoami = useApi<Whoami>("/api/v1/whoami", { everyMs: 30_000 });
  const asking = useSyncExternalStore(lapse.subscribe, lapse.get) === "asking";
  const access = whoami.data && accessOf(whoami.data);
  const [opened, setOpened] = useState(access);
  if (access !== opened && (!opened || token.get() === opener.get())) setOpened(access);
  const isOther = !!opened && access !== opened && token.get() !== opener.get();
  useEffect(() => {
    if (isOther) startAfresh();
  }, [isOther]);
  if (whoami.data && !isOther)
    return (
      <Session value={whoami.data}>
        {children}
        <Suspense>{asking && <Renewal fits={(next) => accessOf(next) === opened} onDiscard={giveUp} />}</Suspense>
      </Session>
    );
  return (
    <main className="alone">
      {whoami.error ? <ErrorState error={whoami.error} onRetry={whoami.refetch} /> : <Loading rows={2} />}
    </main>
  );
}
