import { useLocation } from "react-router";
import { ApiError, call, invalid, withQuery } from "../api/client";
import icon from "../icon.svg";
import { ROOT, SERVER } from "../session/place";
import { signedOutBecause, signIn } from "../session/token";
import { Form, Submit, TextField } from "../ui/form";
import { textOf } from "../ui/form-values";
import { Card, Notice, PageHeader } from "../ui/page";

const REASONS = new Map([
  ["token_refused", "Your token is unknown, has expired or has been revoked. Sign in again."],
  ["session_ended", "Your session has ended. Sign in again."],
  ["unmapped", "Your account has no role in Hookwright, so you are not signed in. Ask an admin to give you one."],
  ["denied", "Your identity provider did not allow the sign-in."],
  ["expired", "The sign-in took too long, or this browser did not keep its cookie. Try again."],
  [
    "unavailable",
    "The identity provider could not be reached. Try again, or use a token. The server's log has the cause.",
  ],
  ["failed", "The sign-in could not be completed. Try again, or use a token. The server's log has the cause."],
  [
    "unknown_host",
    "Single sign-on does not work at this address until the server is given it as --public-url or --dashboard-url.",
  ],
]);

async function submit(data: FormData): Promise<void> {
  const token = textOf(data, "token") ?? "";
  await call("POST", "/api/v1/auth/login", { token }).catch(async (error) => {
    const status = error instanceof ApiError ? error.status : 0;
    if (status === 401) throw invalid("token", "this token is unknown, has expired or has been revoked.");
    if (status === 403) throw invalid("token", "this token is for the customer portal.");
    if (status !== 503) throw error;
    // A database that takes no writes cannot record the sign-in, and that is when the dashboard is needed most.
    await call("GET", "/api/v1/whoami", { token });
  });
  signIn(token);
}

function SingleSignOn() {
  const { pathname, search } = useLocation();
  const link = (afresh?: 1): string => ROOT + withQuery("/auth/login", { next: pathname + search, afresh });
  return (
    <Card>
      <div className="row spread">
        <a className="button primary" href={link()}>
          Sign in with single sign-on
        </a>
        <a className="small-text" href={link(1)}>
          Use another account
        </a>
      </div>
    </Card>
  );
}

function NotSignedIn() {
  return (
    <main className="alone">
      <img src={icon} alt="" width={36} height={36} />
      <PageHeader title="You are not signed in" />
      <Notice>
        Sign in to the application that this dashboard is part of, and then reload this page. If you have, your account
        has no role here.
      </Notice>
    </main>
  );
}

export function SignIn({ wrongKind }: { wrongKind?: boolean }) {
  if (SERVER.hostSignIn) return <NotSignedIn />;
  const reason = wrongKind
    ? "That token is for the customer portal. Use an API token here."
    : REASONS.get(signedOutBecause() ?? "");
  return (
    <main className="alone">
      <img src={icon} alt="" width={36} height={36} />
      <PageHeader title="Sign in to Hookwright" />
      {reason && <Notice tone="warn">{reason}</Notice>}
      {SERVER.singleSignOn && <SingleSignOn />}
      {SERVER.takesTokens && <TokenForm />}
    </main>
  );
}

function TokenForm() {
  return (
    <>
      <Card>
        <Form disposable onSubmit={submit}>
          <TextField
            name="token"
            label="Token"
            hint="A token of any role works. It is kept in this tab until you close it."
            type="password"
            required
            autoFocus={!SERVER.singleSignOn}
            mono
          />
          <Submit>Sign in</Submit>
        </Form>
      </Card>
      <p className="muted small-text">
        To make a token, run <code className="nowrap">hookwright token create</code> where the server runs.
      </p>
    </>
  );
}
