/** How the pages show one kind of endpoint. No other file asks which kind an endpoint is. */
export interface Kind {
  /** What an endpoint that has no URL is called. */
  title(ref: string): string;
  /** Whether it has a URL, headers and authentication, and its attempts have HTTP statuses. */
  http: boolean;
  /** Whether it is a queue, a bucket or the like, which has a `config`. Its `url` only names the target. */
  configured: boolean;
  /** Whether its messages are signed, and can be transformed. */
  signed: boolean;
  /** What the form calls it, if not by the server's title. */
  choice?: string;
  /** Whether its reader fetches the messages with a token, so that it has no attempts, retries or limits. */
  pulled: boolean;
  /** Whether it stands for handlers, so that it has no secret, and its types are the handlers' patterns. */
  handled: boolean;
}

/** The uid of a named handler's endpoint is this and the name. */
const NAMED = "handlers.";

const PLAIN: Kind = {
  title: (ref) => `Endpoint ${ref}`,
  http: false,
  configured: false,
  signed: false,
  pulled: false,
  handled: false,
};

const CONFIGURED: Kind = { ...PLAIN, configured: true, signed: true };

/** These put operational events into words for people, who check no signature. */
const REPORTING: Kind = { ...PLAIN, configured: true };

const KINDS: Record<string, Kind> = {
  slack: REPORTING,
  email: REPORTING,
  http: { ...PLAIN, http: true, signed: true, choice: "Send to a URL" },
  poller: { ...PLAIN, pulled: true, choice: "Fetch by polling", title: (ref) => `Poller ${ref}` },
  handler: {
    ...PLAIN,
    handled: true,
    title: (ref) => (ref.startsWith(NAMED) ? `Handler ${ref.slice(NAMED.length)}` : "Handlers in process"),
  },
};

/** Every kind that is not listed here has a `config`. Without a name, as while an endpoint loads, nothing is offered. */
export function kindOf(name: string | undefined): Kind {
  if (name === undefined) return PLAIN;
  return (Object.hasOwn(KINDS, name) && KINDS[name]) || CONFIGURED;
}
