import { createHash } from "node:crypto";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import type { Mtls } from "../../domain/authentication.js";

/** The certificate that a connection presents, and the authorities that it trusts. */
export interface ClientTls {
  /** Requests share a socket only if they have the same id. */
  id: string;
  secureContext: SecureContext;
}

function clientTls(identity: Mtls["identity"], ca: string[] | undefined): ClientTls | undefined {
  if (!identity && !ca) return undefined;
  // A partial chain lets `ca` be the intermediate that signed the server's certificate, which is what people often have.
  const options = {
    ...(identity && { key: identity.key, cert: identity.pem }),
    ...(ca && { ca, allowPartialTrustChain: true }),
  };
  const id = createHash("sha256").update(JSON.stringify(options)).digest("base64");
  return { id, secureContext: createSecureContext(options) };
}

export function endpointTls(mtls: Mtls | undefined): ClientTls | undefined {
  return mtls && clientTls(mtls.identity, mtls.ca ? [mtls.ca.pem] : undefined);
}

/**
 * Gives the TLS for a token server at another origin than its endpoint, which may be a public service or a private one.
 * A customer must not be able to present the operator's certificate to a server of their choice.
 */
export function tokenServerTls({ identity, ca }: Mtls, chosenByCustomer: boolean): ClientTls | undefined {
  const presented = chosenByCustomer && !identity?.byCustomer ? null : identity;
  return clientTls(presented, ca ? [...rootCertificates, ca.pem] : undefined);
}
