import { Notice } from "../../ui/page";
import { useEndpoint } from "../endpoint-page";
import { kindOf } from "../kinds";
import { MtlsCard } from "./mtls";
import { OauthCard } from "./oauth";

export function Authentication() {
  const endpoint = useEndpoint();
  if (!kindOf(endpoint.kind).http) return <Notice>Only an HTTP endpoint has OAuth or mutual TLS.</Notice>;
  return (
    <div className="halves">
      <OauthCard endpoint={endpoint} />
      <MtlsCard endpoint={endpoint} />
    </div>
  );
}
