import type * as library from "hookwright";
import type { Static, TSchema } from "typebox";
import type { WhoamiOut } from "../../../dist/api/routes/instance/identity";
import type { CatchUpPreviewOut, TaskOut } from "../../../dist/api/wire/task";
import type { OwnerName } from "../../../dist/operations/metrics/attention";

// These types come from the server's last build, so that a change there fails the type check here. No code is imported.

/** A type of the library as it arrives in JSON, where times are text. */
export type Wire<Value> = Value extends Date
  ? string
  : Value extends string
    ? Value
    : Value extends object
      ? { [Name in keyof Value]: Wire<Value[Name]> }
      : Value;

/** The reply that a route's schema describes. */
export type Reply<Schema extends TSchema> = Wire<Static<Schema>>;

export type Page<Item> = Omit<Wire<library.Page<never>>, "data"> & { data: Item[] };
export type Capability = library.Capability;
export type Owner = OwnerName;
export type Named = Omit<Owner, "kind">;
export type Branding = library.Branding;
export type Whoami = Reply<typeof WhoamiOut>;
export type Series = Wire<library.Series>;
export type SeriesValues = Series["totals"];
export type CatchUpPreview = Reply<typeof CatchUpPreviewOut>;
export type Task = Reply<typeof TaskOut>;
