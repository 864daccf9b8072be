import type { EventType as Stored } from "hookwright";
import { membersOf } from "../../../../src/domain/json/json-text";
import { type Fields, newestSchema } from "../../../../src/domain/json/schema-parts";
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

/** Gives the newest of a type's documentation schemas, which is where an import puts its schema. */
export const documentedSchema = ({ schemas }: EventType): Fields | undefined =>
  newestSchema(JSON.parse(schemas?.text ?? "{}"));
