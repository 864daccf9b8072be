import type { EventType as Stored } from "hookwright";
import { membersOf } from "../../../../src/domain/json/json-text";
import type { RawJson } from "../../api/json";
import type { Wire } from "../../api/types";

export const EVENT_TYPES = "/api/v1/event-type";

export type EventType = Omit<Wire<Stored>, "schemas"> & {
  /** These schemas are shown to customers, and never enforced. */
  schemas: RawJson | null;
};

export const RAW = ["schemas"];

export const apiOf = (name: string): string => `${EVENT_TYPES}/${encodeURIComponent(name)}`;
export const linkOf = (name: string): string => `/event-types/${encodeURIComponent(name)}`;

export const schemasOf = ({ schemas }: EventType): [name: string, text: string][] => [
  ...membersOf(schemas?.text ?? "{}"),
];
