import { type Editor, useEditor } from "../../edits/editing";
import { useOwnerView } from "../../session/owner-view";
import { useOwner } from "../owner";
import type { Source } from "./source";

/** Edits the source that the address names. */
export const useSourceEditor = (): Editor<Source> =>
  useEditor(useOwnerView().api, useOwner<Source>(), { raw: ["schema"] });
