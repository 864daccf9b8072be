// These rules are for a principal who may change an endpoint, and may not see its secrets. Such a principal must not
// replace a secret, nor send one to where they could read it.
import { maskUrl } from "../domain/masking.js";
import { type Principal, requireScopes } from "../domain/principal.js";
import { configMoved, originOf } from "./authorship.js";
import type { Draft } from "./draft.js";
import type { EndpointChanges } from "./inputs.js";

const wholeUrl = ({ fields, credentials }: Draft): string => credentials.urlWithLogin ?? fields.url;

/** Says whether requests carry more than the URL and the signature. */
function sendsSecrets({ credentials: { headers, transformation, oauth, mtls } }: Draft): boolean {
  if (oauth || mtls) return true;
  return Object.keys({ ...headers, ...transformation?.variables }).length > 0 || !!transformation?.code;
}

const holdsSecrets = (draft: Draft): boolean => sendsSecrets(draft) || maskUrl(wholeUrl(draft)) !== wholeUrl(draft);

/** A client that writes a reply back sends the masked URL, which stands for the real one. Any other would replace its secrets. */
export function keepingMaskedUrl(principal: Principal, current: Draft, changes: EndpointChanges): EndpointChanges {
  const url = wholeUrl(current);
  if (changes.url === undefined || maskUrl(url) === url) return changes;
  if (changes.url.trim() !== maskUrl(url))
    requireScopes(principal, ["secrets"], "Changing a URL that has a hidden part");
  return { ...changes, url };
}

export function checkSecretsStay(principal: Principal, before: Draft, after: Draft, changes: EndpointChanges): void {
  const refuse = (what: string): void => requireScopes(principal, ["secrets"], what);
  if (typeof changes.secret === "string" || after.credentials.secret !== before.credentials.secret)
    refuse("Replacing the signing secret");
  if (originOf(after.fields.url) !== originOf(before.fields.url) && sendsSecrets(before))
    refuse("Moving an endpoint that has headers, a script, OAuth or mutual TLS to another server");
  if (configMoved(before, after) && sendsSecrets(before))
    refuse("Changing the config of an endpoint that has a script");
}

/** Even a header that is written with its present value is refused, or the answer would confirm a guess at it. */
export function checkHeadersStay(principal: Principal, current: Draft, names: string[] | "all"): void {
  const stored = Object.keys(current.credentials.headers).map((name) => name.toLowerCase());
  if (names === "all" ? stored.length > 0 : names.some((name) => stored.includes(name.toLowerCase())))
    requireScopes(principal, ["secrets"], "Replacing a header");
}

/** A token replaces a header, a token server is shown the client's certificate, and an authority says who may get secrets. */
export function checkMayAuthenticate(principal: Principal, current: Draft): void {
  if (holdsSecrets(current))
    requireScopes(principal, ["secrets"], "Changing OAuth or mutual TLS on an endpoint that holds secrets");
}

/** A script reads the URL and the variables, and can send a request anywhere. */
export function checkMayRewriteScript(principal: Principal, current: Draft): void {
  if (holdsSecrets(current))
    requireScopes(principal, ["secrets"], "Changing the script of an endpoint that holds secrets");
}
