import ipaddr from "ipaddr.js";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Network = [Address, prefixLength: number];

export interface AddressPolicy {
  /** Networks outside the public internet that may be reached, over HTTP or HTTPS. */
  allowNetwork: readonly Network[];
  /** Whether public addresses may be reached over plain HTTP. */
  allowHttp: boolean;
  /** Whether addresses that are not public are dialled without the egress proxy, which is for reaching the internet. */
  privateIsDirect?: boolean;
}

export const LOOPBACK_ADDRESSES = ["127.0.0.1", "::1"];

const networks = (...cidrs: string[]): Network[] => cidrs.map((cidr) => ipaddr.parseCIDR(cidr));

// These are never dialled. They are the link-local ranges and the clouds' metadata services, which hand out credentials
// to whoever asks.
const NEVER = networks(
  "169.254.0.0/16",
  "fe80::/10",
  "fd00:ec2::254/128",
  "fd00:ec2::23/128",
  "fd20:ce::254/128",
  "100.100.100.200/32",
  "168.63.129.16/32",
  "192.0.0.192/32",
);
/** The policy for endpoints that only the operator can make, whose purpose is to reach the operator's own services. */
export const OPERATOR_POLICY: AddressPolicy = {
  allowNetwork: networks("0.0.0.0/0", "::/0"),
  allowHttp: true,
  privateIsDirect: true,
};

const GLOBAL_IPV6 = networks("2000::/3");
const MAPPED = networks("::ffff:0:0/96");
const IPV4_AT_END = networks("::/96", "::ffff:0:0:0/96", "64:ff9b::/96");
const NAT64 = networks("64:ff9b::/96");
const SIX_TO_FOUR = networks("2002::/16");

function within(address: Address, list: readonly Network[]): boolean {
  return list.some(([base, length]) => base.kind() === address.kind() && address.match(base, length));
}

function carriedIpv4(address: Address): Address | undefined {
  const bytes = address.toByteArray();
  if (within(address, IPV4_AT_END)) return ipaddr.fromByteArray(bytes.slice(12));
  return within(address, SIX_TO_FOUR) ? ipaddr.fromByteArray(bytes.slice(2, 6)) : undefined;
}

function isPublic(address: Address): boolean {
  // On an IPv6-only host, every IPv4 server is reached through NAT64.
  if (within(address, NAT64)) return carriedIpv4(address)?.range() === "unicast";
  return address.range() === "unicast" && (address.kind() === "ipv4" || within(address, GLOBAL_IPV6));
}

/** Parses a network in CIDR form. A bare address is a network of one. */
export function parseNetwork(text: string): Network {
  const [host = "", length = host.includes(":") ? "128" : "32", ...rest] = text.split("/");
  const cidr = `${host}/${length}`;
  const plain = ipaddr.IPv4.isValidFourPartDecimal(host) || ipaddr.IPv6.isValid(host);
  if (plain && rest.length === 0 && ipaddr.isValidCIDR(cidr)) return ipaddr.parseCIDR(cidr);
  throw new RangeError(`${JSON.stringify(text)} is not a network such as 10.0.0.0/8 or 127.0.0.1`);
}

export function isWithin(text: string, list: readonly Network[]): boolean {
  return ipaddr.isValid(text) && within(ipaddr.process(text), list);
}

export function isPublicAddress(text: string): boolean {
  return isPublic(ipaddr.process(text));
}

/** Says why this address must not be dialled, or gives undefined if it may be. */
export function refuseAddress(text: string, protocol: string, policy: AddressPolicy): string | undefined {
  if (!ipaddr.isValid(text)) return "is not an IP address";
  const parsed = ipaddr.parse(text);
  const address = within(parsed, MAPPED) ? (parsed as ipaddr.IPv6).toIPv4Address() : parsed;
  if (within(carriedIpv4(address) ?? address, NEVER))
    return "is a link-local or cloud metadata address, which is never allowed";
  if (within(address, policy.allowNetwork)) return undefined;
  if (!isPublic(address)) return "is not a public address (the server's --allow-network setting can allow its network)";
  return protocol === "https:" || policy.allowHttp ? undefined : "may be reached only over HTTPS";
}

export function isLocalhost(name: string): boolean {
  return /(^|\.)localhost\.?$/i.test(name);
}

/** Says why a URL is refused, as far as that can be told without DNS. A host name is checked when it is dialled. */
export function refuseUrl({ protocol, hostname }: URL, policy: AddressPolicy): string | undefined {
  if (protocol !== "https:" && protocol !== "http:") return "must start with https://";
  // The URL parser has already turned forms such as 0x7f.1 into four decimal parts.
  const literal = hostname.startsWith("[") ? hostname.slice(1, -1) : /^[\d.]+$/.test(hostname) && hostname;
  const addresses = literal ? [literal] : isLocalhost(hostname) ? LOOPBACK_ADDRESSES : [];
  const refusals = addresses.map((address) => refuseAddress(address, protocol, policy));
  if (refusals.length > 0) return refusals.includes(undefined) ? undefined : `${hostname} ${refusals[0]}`;
  if (protocol === "https:" || policy.allowHttp || policy.allowNetwork.length > 0) return undefined;
  return "must use HTTPS (the server's --allow-http setting can allow plain HTTP)";
}
