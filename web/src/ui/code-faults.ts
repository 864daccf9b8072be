import { ensureSyntaxTree, syntaxTree } from "@codemirror/language";
import type { Diagnostic } from "@codemirror/lint";
import type { EditorState } from "@codemirror/state";
import { pointerSegments } from "../../../src/domain/json/json-pointer";
import { isJson } from "../../../src/domain/json/json-text";

const MAX_PARSE_MS = 200;

const treeOf = (state: EditorState) => ensureSyntaxTree(state, state.doc.length, MAX_PARSE_MS) ?? syntaxTree(state);

/** Finds the first syntax error. Later ones are left out, since most of them only follow from it. */
export function syntaxFault(state: EditorState, json: boolean): Diagnostic | undefined {
  const text = state.doc.toString();
  if (text.trim() === "" || (json && isJson(text))) return undefined;
  const cursor = treeOf(state).cursor();
  while (!cursor.type.isError) if (!cursor.next()) return undefined;
  const from = Math.min(cursor.from, text.trimEnd().length - 1);
  const message = `Line ${state.doc.lineAt(from).number} is not valid ${json ? "JSON" : "JavaScript"}.`;
  return { from, to: Math.max(cursor.to, from + 1), severity: "error", message };
}

/** Finds the member that a JSON Pointer names or, if that is missing, the nearest one around it. */
function memberAt(state: EditorState, pointer: string): { from: number; to: number } | undefined {
  let node = treeOf(state).topNode.firstChild;
  for (const name of pointerSegments(pointer)) {
    const member = node?.getChildren("Property").find(({ firstChild: key }) => {
      return key && state.sliceDoc(key.from, key.to) === JSON.stringify(name);
    });
    const items = [];
    for (let item = node?.name === "Array" ? node.firstChild : null; item; item = item.nextSibling)
      if (/^\w/.test(item.name)) items.push(item);
    const inner = member?.lastChild ?? items[Number(name)];
    if (!inner) break;
    node = inner;
  }
  return node ? { from: node.from, to: Math.min(node.to, state.doc.lineAt(node.from).to) } : undefined;
}

/** Places a server's error. That of a script names a line, and that of a schema or an example has a JSON Pointer. */
export function placedFault(state: EditorState, json: boolean, message: string): Diagnostic | undefined {
  const line = Number(/ at line (\d+)/.exec(message)?.[1]);
  const pointer = /(?:\s|\bdata|\bschema)(\/[^\s,]+)/.exec(message)?.[1];
  const range = json
    ? pointer && memberAt(state, pointer)
    : line >= 1 && line <= state.doc.lines && state.doc.line(line);
  return range ? { from: range.from, to: range.to, severity: "error", message } : undefined;
}
