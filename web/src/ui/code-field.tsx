import { type ComponentProps, type KeyboardEventHandler, useEffect, useRef, useState } from "react";
import type { CodeEditor, Language } from "./code-editor";
import { Field } from "./form";

type Labelled = Pick<ComponentProps<typeof Field>, "name" | "label" | "hint" | "optional">;

type Control = Omit<ComponentProps<"textarea">, "onKeyDown" | "value"> & {
  language: Language;
  /** An error to mark in the code, besides the field's own, such as that of a trial. */
  fault?: string | undefined;
  onKeyDown?: KeyboardEventHandler;
};

/**
 * The textarea is the form's control throughout. It is what the user types in until the editor has loaded, or if that
 * fails. After that it is out of sight, holds a copy of the text, and passes the focus on.
 */
function CodeControl({ label, language, fault, onKeyDown, id, ...control }: Control & { label: string }) {
  const textarea = useRef<HTMLTextAreaElement>(null);
  const host = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<CodeEditor>();
  const [syntaxError, setSyntaxError] = useState("");

  useEffect(() => {
    let opened: CodeEditor | undefined;
    import("./code-editor").then(
      ({ openEditor }) => {
        if (!host.current || !textarea.current || host.current.shadowRoot) return;
        opened = openEditor(host.current, textarea.current, { label, language, onSyntaxError: setSyntaxError });
        setEditor(opened);
      },
      () => {},
    );
    return () => opened?.close();
  }, [label, language]);
  useEffect(() => editor?.refresh(fault));

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the control inside
    <div className="code-field" onKeyDown={onKeyDown}>
      <textarea
        ref={textarea}
        spellCheck={false}
        autoCapitalize="off"
        {...control}
        {...(editor
          ? { className: "visually-hidden", tabIndex: -1, "aria-hidden": true, onFocus: editor.focus }
          : { className: "mono", id })}
      />
      <div ref={host} />
      <p role="status" className="syntax-error small-text">
        {syntaxError}
      </p>
    </div>
  );
}

/** A field for a script or for JSON. It takes part in a form as a `TextArea` with a `defaultValue` does. */
export function CodeField({ name, label, hint, optional, ...control }: Labelled & Control) {
  return (
    <Field {...{ name, label, hint, optional }}>
      {(wiring) => <CodeControl key={`${label} ${control.language}`} label={label} {...wiring} {...control} />}
    </Field>
  );
}
