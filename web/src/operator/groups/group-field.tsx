import { useId, useState } from "react";
import { useApi } from "../../api/queries";
import type { Page } from "../../api/types";
import { TextField } from "../../ui/form";
import { GROUPS, type Group } from "./group";

const SUGGESTED = 20;

/** The field in which a source names its group. It says when the name is new, since a slip would make another group. */
export function GroupField({ initial }: { initial?: string | null }) {
  const id = useId();
  const [text, setText] = useState(initial ?? "");
  const typed = text.trim();
  const found = useApi<Page<Group>>(GROUPS, { query: { q: typed, limit: SUGGESTED }, keep: true });
  const uids = found.data?.data.map(({ uid }) => uid) ?? [];
  const isNew = typed !== "" && !found.isPlaceholderData && found.data?.done && !uids.includes(typed);
  return (
    <>
      <TextField
        name="group"
        label="Group"
        optional
        mono
        list={id}
        placeholder="None"
        value={text}
        onChange={(event) => setText(event.target.value)}
        hint={
          isNew
            ? "No group has this uid yet, so saving makes one."
            : "The group's handlers and endpoints get this source's events too."
        }
      />
      <datalist id={id}>
        {uids.map((uid) => (
          <option key={uid} value={uid} />
        ))}
      </datalist>
    </>
  );
}
