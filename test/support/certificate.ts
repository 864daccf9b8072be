import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type AtEnd, tempFolder } from "./folder.js";

/** A self-signed certificate for one name. A process trusts it through NODE_EXTRA_CA_CERTS=`path`. */
export function makeCertificate(name: string, kind: "rsa" | "ec" = "rsa") {
  const folder = tempFolder();
  const [keyPath, path] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=DNS:${name}`];
  const args = [
    "req",
    "-x509",
    "-newkey",
    ...(kind === "rsa" ? ["rsa:2048"] : ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]),
    "-nodes",
    "-days",
    "2",
    "-keyout",
    keyPath,
    "-out",
    path,
    ...subject,
  ];
  execFileSync("openssl", args, { stdio: "pipe" });
  return { key: readFileSync(keyPath), cert: readFileSync(path), path, keyPath };
}

export interface Issued {
  key: string;
  cert: string;
  keyPath: string;
  path: string;
}

/** A certificate that is valid for 127.0.0.1, and can sign others. Without `by` it is a root. */
export function issue(name: string, { by, days = 90 }: { by?: Issued; days?: number } = {}, atEnd?: AtEnd): Issued {
  const folder = tempFolder(atEnd);
  const [keyPath, path] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const args = [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", String(days)],
    ...["-keyout", keyPath, "-out", path, "-subj", `/O=Acme/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"],
    ...(by ? ["-CA", by.path, "-CAkey", by.keyPath] : []),
  ];
  execFileSync("openssl", args, { stdio: "pipe" });
  return { key: readFileSync(keyPath, "utf8"), cert: readFileSync(path, "utf8"), keyPath, path };
}
