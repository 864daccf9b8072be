import { type ComponentProps, createContext, type ReactNode, use, useEffect, useId, useRef, useState } from "react";
import { ApiError, type Issue } from "../api/client";
import { Button, type ButtonProps } from "./button";
import { sentence } from "./format";
import { Notice } from "./page";

type Action = (data: FormData) => unknown;

/** `issues` are keyed by the name of the control that shows them. */
const FormState = createContext({
  busy: false,
  issues: {} as Record<string, string>,
  run: async (_: Action): Promise<void> => {},
});

function place(issues: Issue[], form: HTMLFormElement): { placed: Record<string, string>; others: string[] } {
  const names = [...form.querySelectorAll<HTMLElement>("[data-field]")].map(({ dataset }) => dataset.field ?? "");
  names.sort((a, b) => b.length - a.length);
  const placed: Record<string, string> = {};
  const others: string[] = [];
  for (const { field, message } of issues) {
    const name = names.find((name) => `${field}.`.startsWith(`${name}.`));
    const rest = name ? field.slice(name.length + 1) : field;
    const text = rest ? `${rest}: ${message}` : sentence(message);
    if (name) placed[name] ??= text;
    else others.push(text);
  }
  return { placed, others };
}

/** If `onSubmit` throws a 422, the form shows each fault at the field of the same name, and any others at the top. */
export function Form(props: { onSubmit(data: FormData): unknown; className?: string; children: ReactNode }) {
  const form = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const [fault, setFault] = useState<ReturnType<typeof place>>();

  useEffect(() => {
    if (!fault) return;
    const control = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    control?.closest("details")?.setAttribute("open", "");
    if (control) control.focus();
    else form.current?.querySelector(".notice.bad")?.scrollIntoView({ block: "nearest" });
  }, [fault]);

  const run = async (action: Action): Promise<void> => {
    const element = form.current as HTMLFormElement;
    try {
      await action(new FormData(element));
      setFault(undefined);
    } catch (error) {
      const known = error instanceof ApiError && error.issues.length > 0;
      setFault(known ? place(error.issues, element) : { placed: {}, others: [(error as Error).message] });
    }
  };

  return (
    <form
      ref={form}
      className={props.className ?? "stack"}
      autoComplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (busy) return;
        setBusy(true);
        void run(props.onSubmit).then(() => setBusy(false));
      }}
    >
      {!!fault?.others.length && <Notice tone="bad">{fault.others.join(" ")}</Notice>}
      <FormState value={{ busy, issues: fault?.placed ?? {}, run }}>{props.children}</FormState>
    </form>
  );
}

export function Submit(props: ButtonProps) {
  return <Button type="submit" variant="primary" busy={use(FormState).busy} {...props} />;
}

/** Does something else with a form's data than to submit it. Faults are shown as they are for a submission. */
export function FormButton({ action, ...button }: ButtonProps & { action: Action }) {
  const { run } = use(FormState);
  return <Button {...button} onClick={() => run(action)} />;
}

interface Labelled {
  /** The field's dotted path in the request's body. */
  name: string;
  label: string;
  hint?: ReactNode;
  optional?: boolean;
}

type Wiring = Pick<ComponentProps<"input">, "id" | "name" | "aria-invalid" | "aria-describedby">;

/** Puts a label, a hint and an error around any control. */
export function Field(props: Labelled & { check?: boolean; children(wiring: Wiring): ReactNode }) {
  const { name, label, hint, optional, check, children } = props;
  const id = useId();
  const issue = use(FormState).issues[name];
  return (
    <div className={check ? "field check" : "field"} data-field={name}>
      <div className="field-label">
        <label htmlFor={id}>{label}</label>
        {optional && <span className="muted">Optional</span>}
      </div>
      {children({ id, name, "aria-invalid": !!issue, "aria-describedby": `${id}-notes` })}
      <div id={`${id}-notes`} className="field-notes">
        {issue && <p className="field-error">{issue}</p>}
        {hint && <p className="muted">{hint}</p>}
      </div>
    </div>
  );
}

type Props<Tag extends "input" | "textarea" | "select"> = Labelled & ComponentProps<Tag> & { mono?: boolean };

export function TextField({ name, label, hint, optional, mono, ...rest }: Props<"input">) {
  return (
    <Field {...{ name, label, hint, optional }}>
      {(wiring) => <input className={mono ? "mono" : undefined} spellCheck={false} {...wiring} {...rest} />}
    </Field>
  );
}

export function TextArea({ name, label, hint, optional, mono, ...rest }: Props<"textarea">) {
  return (
    <Field {...{ name, label, hint, optional }}>
      {(wiring) => <textarea className={mono ? "mono" : undefined} rows={3} spellCheck={!mono} {...wiring} {...rest} />}
    </Field>
  );
}

export function SelectField({ name, label, hint, optional, mono: _, ...rest }: Props<"select">) {
  return <Field {...{ name, label, hint, optional }}>{(wiring) => <select {...wiring} {...rest} />}</Field>;
}

export function CheckField({ name, label, hint, optional: _, mono: __, ...rest }: Props<"input">) {
  return (
    <Field check {...{ name, label, hint }}>
      {(wiring) => <input type="checkbox" {...wiring} {...rest} />}
    </Field>
  );
}

/** Folds away the fields that few people need. It opens by itself when one of them has a fault. */
export function More({ title, open, children }: { title: string; open?: boolean; children: ReactNode }) {
  return (
    <details className="more" open={open}>
      <summary>{title}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}
