import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascriptLanguage } from "@codemirror/lang-javascript";
import { jsonLanguage } from "@codemirror/lang-json";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Compartment } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { placedFault, syntaxFault } from "./code-faults";

export type Language = "json" | "javascript";

export interface CodeEditor {
  focus(): void;
  /** Takes over the textarea's text and state, and marks `fault` or else the field's error. */
  refresh(fault: string | undefined): void;
  close(): void;
}

const CHECK_AFTER_MS = 400;
const LINE_HEIGHT = 1.5;

// The page's colours inherit into the shadow root, so the editor follows light and dark by itself.
const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.propertyName], color: "var(--accent)" },
  { tag: [tags.string, tags.regexp], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const THEME = EditorView.theme({
  "&": {
    maxHeight: "60vh",
    overflow: "hidden",
    border: "1px solid var(--line-strong)",
    borderRadius: "var(--radius)",
    background: "var(--surface)",
  },
  "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-1px" },
  "&:has([aria-invalid=true])": { borderColor: "var(--bad)", outlineColor: "var(--bad)" },
  ".cm-scroller": { overflow: "auto", fontFamily: "var(--mono)", lineHeight: LINE_HEIGHT },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters": { borderColor: "var(--line)", background: "var(--sunken)", color: "var(--muted)" },
  ".cm-placeholder": { color: "var(--muted)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--accent-tint)" },
  ".cm-lintRange-error": { background: "var(--bad-tint)", textDecoration: "underline wavy var(--bad)" },
  ".cm-tooltip": { borderColor: "var(--line-strong)", background: "var(--surface)" },
});

// Tab is not bound, so that it always leaves the editor. Ctrl+Enter is left for the form.
const KEYS = [...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap];

/** Left to itself, Chromium keeps the colour of replaced text in an inline style, which the policy forbids. */
const TYPING_OVER = EditorView.domEventHandlers({
  beforeinput(event, view) {
    // Only in Chromium does a shadow root have a selection. The editor's own copy of it may be a moment behind.
    const selected = (view.root as Partial<Document>).getSelection?.();
    const range = selected?.rangeCount ? selected.getRangeAt(0) : undefined;
    if (event.inputType !== "insertText" || event.data === null || !range || range.collapsed) return false;
    const from = view.posAtDOM(range.startContainer, range.startOffset);
    const to = view.posAtDOM(range.endContainer, range.endOffset);
    const insert = view.state.toText(event.data);
    const selection = { anchor: from + insert.length };
    view.dispatch({ changes: { from, to, insert }, selection, userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/** Changes a textarea as typing would. React ignores an input event after a plain assignment to `value`. */
function type(textarea: HTMLTextAreaElement, text: string): void {
  Reflect.set(HTMLTextAreaElement.prototype, "value", text, textarea);
  textarea.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * Opens an editor that stands in for a textarea. It lives in a shadow root, where CodeMirror uses a constructed style
 * sheet. Anywhere else it would add a style element, which the content security policy forbids.
 */
export function openEditor(
  host: HTMLElement,
  textarea: HTMLTextAreaElement,
  options: { label: string; language: Language; onSyntaxError(message: string): void },
): CodeEditor {
  const json = options.language === "json";
  const field = textarea.closest(".field");
  const attributes = new Compartment();
  let timer: number | undefined;
  // A server's error is about the text that was sent, so its mark goes at the first edit.
  let [reported, edited, described] = ["", false, ""];

  function mark(): void {
    const syntax = syntaxFault(view.state, json);
    const fault = (edited ? undefined : placedFault(view.state, json, reported)) ?? syntax;
    options.onSyntaxError(syntax?.message ?? "");
    view.dispatch(setDiagnostics(view.state, fault ? [fault] : []));
  }

  const view = new EditorView({
    parent: host.attachShadow({ mode: "open" }),
    doc: textarea.value,
    selection: { anchor: textarea.selectionStart, head: textarea.selectionEnd },
    extensions: [
      json ? jsonLanguage : javascriptLanguage,
      [lineNumbers(), history(), indentOnInput(), bracketMatching(), keymap.of(KEYS), EditorView.lineWrapping],
      [THEME, TYPING_OVER, syntaxHighlighting(COLOURS), textarea.placeholder ? placeholder(textarea.placeholder) : []],
      EditorView.contentAttributes.of({
        "aria-label": options.label,
        "aria-required": String(textarea.required),
        tabindex: "0",
        style: `min-height: ${textarea.rows * LINE_HEIGHT}em`,
      }),
      attributes.of([]),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        edited = true;
        if (textarea.value !== state.doc.toString()) type(textarea, state.doc.toString());
        clearTimeout(timer);
        timer = window.setTimeout(mark, CHECK_AFTER_MS);
      }),
    ],
  });

  const focus = (): void => view.focus();
  const listening = new AbortController();
  const { signal } = listening;
  field?.querySelector("label")?.addEventListener("click", focus, { signal });
  // The form hears of a change from the textarea, and must not hear of it twice.
  host.addEventListener("input", (event) => event.stopPropagation(), { signal });
  textarea.form?.addEventListener("submit", () => (edited = false), { signal });
  if (document.activeElement === textarea) focus();

  return {
    focus,
    refresh(fault) {
      if (textarea.value !== view.state.doc.toString())
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: textarea.value } });
      const error = field?.querySelector(".field-error")?.textContent ?? "";
      // An id does not reach into a shadow root, so the notes are copied as text.
      const notes = [...(field?.querySelectorAll(".field-notes p") ?? [])].map((note) => note.textContent).join(" ");
      if (notes !== described) {
        described = notes;
        const state = { "aria-invalid": String(error !== ""), "aria-description": notes };
        view.dispatch({ effects: attributes.reconfigure(EditorView.contentAttributes.of(state)) });
      }
      const message = fault || error;
      if (message !== reported) [reported, edited] = [message, false];
      if (!edited) mark();
    },
    close() {
      clearTimeout(timer);
      listening.abort();
      view.destroy();
    },
  };
}
