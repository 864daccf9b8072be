import { ApiError, call, invalid } from "../api/client";
import type { Whoami } from "../api/types";
import { Button } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { Form, Submit, TextField } from "../ui/form";
import { textOf } from "../ui/form-values";
import { lapse } from "./lapse";
import { IS_PORTAL, ROOT, SERVER } from "./place";
import { signIn } from "./token";

export interface RenewalProps {
  /** Says whether a token may do just what the last one could. */
  fits(next: Whoami): boolean;
  onDiscard(): void;
}

/** Asks for a new link or token, so that a form that outlasted the old one can still be saved. */
export function Renewal({ fits, onDiscard }: RenewalProps) {
  const close = (): void => lapse.set("waiting");
  const pastes = IS_PORTAL || (SERVER.takesTokens && !SERVER.hostSignIn);

  async function renew(data: FormData): Promise<void> {
    const given = textOf(data, "token") ?? "";
    const token = new URLSearchParams(given.split("#")[1]).get("token") ?? given;
    const next = await call<Whoami>("GET", "/api/v1/whoami", { token }).catch((error) => {
      throw error instanceof ApiError && error.status === 401 ? invalid("token", "is unknown, or has ended") : error;
    });
    if (!fits(next)) throw invalid("token", "must give the same access as the last one");
    if (!IS_PORTAL) await call("POST", "/api/v1/auth/login", { token });
    signIn(token);
  }

  return (
    <Dialog title={IS_PORTAL ? "This link has ended" : "You are no longer signed in"} onClose={close}>
      <Form disposable onSubmit={renew}>
        <p>
          Your changes are still on this page, and are not saved.{" "}
          {IS_PORTAL ? "Get a new link in another tab and paste it here" : "Sign in again"}, and then save them.
        </p>
        {!IS_PORTAL && (SERVER.singleSignOn || SERVER.hostSignIn) && (
          <a href={`${ROOT}/`} target="_blank" rel="noreferrer">
            Sign in in another tab
          </a>
        )}
        {pastes && <TextField name="token" label={IS_PORTAL ? "New link" : "Token"} type="password" required mono />}
        <footer className="dialog-actions">
          <Button onClick={onDiscard}>Discard changes</Button>
          <Button onClick={close}>Back to the form</Button>
          {pastes && <Submit>Continue</Submit>}
        </footer>
      </Form>
    </Dialog>
  );
}
