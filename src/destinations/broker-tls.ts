import { isIP, type Socket } from "node:net";
import { connect, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import { readAuthorities, readIdentity } from "../domain/pem.js";
import { parsing } from "../domain/validation.js";

// The TLS that Kafka, NATS and RabbitMQ put on a guarded socket.

export const TLS_PROPERTIES = {
  ca: {
    type: "string",
    title: "Certificate authority",
    description: "The PEM certificates to trust, if the server's certificate is not from a public authority.",
    minLength: 1,
    maxLength: 65_536,
    "x-multiline": true,
  },
  identity: {
    type: "string",
    title: "Client certificate",
    description: "A PEM private key and its certificate, if the server asks for one.",
    minLength: 1,
    maxLength: 65_536,
    writeOnly: true,
    "x-multiline": true,
  },
} as const;

export interface TlsConfig {
  ca?: string | undefined;
  identity?: string | undefined;
}

/** It throws for PEM that cannot be used, so it also serves to check a config. */
export function secureContextOf({ ca, identity }: TlsConfig): SecureContext {
  const authorities = ca && parsing(["config", "ca"], () => readAuthorities(ca));
  const own = identity && parsing(["config", "identity"], () => readIdentity(identity));
  return createSecureContext({
    ...(authorities && { ca: authorities.join("") }),
    ...(own && { key: own.key, cert: own.certificates.join("") }),
  });
}

/** Starts TLS on a socket, and verifies the server's certificate for the host that was dialled. */
export function secured(socket: Socket, host: string, secureContext: SecureContext): TLSSocket {
  // Verification is spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED=0 in the host cannot turn it off.
  return connect({ socket, host, ...(!isIP(host) && { servername: host }), secureContext, rejectUnauthorized: true });
}
