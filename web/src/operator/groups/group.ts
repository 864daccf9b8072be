import type { Group as Stored } from "hookwright";
import type { Wire } from "../../api/types";

export const GROUPS = "/ingest/api/v1/group";

export type Group = Wire<Stored>;
