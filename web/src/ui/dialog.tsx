import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { Button, type ButtonProps } from "./button";
import { Form, Submit, TextField } from "./form";
import { confirmLeaving, hasUnsaved } from "./unsaved";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children?: ReactNode;
}

const FIRST_FOCUS = ":is(input:not([type=hidden]), select, textarea):enabled, .copyable button, [data-first-focus]";

/**
 * A dialog is open for as long as it is rendered, and the browser traps the focus in it. Escape and Close ask first if
 * it holds unsaved changes.
 */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(FIRST_FOCUS)?.focus();
    // Closing the dialog before it is removed gives the focus back to what opened it.
    return () => dialog?.close();
  }, []);
  const close = (): void => confirmLeaving(onClose, ref.current as HTMLDialogElement);
  return (
    <dialog
      ref={ref}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={id}
      onKeyDown={(event) => {
        if (event.key !== "Escape" || event.defaultPrevented || !hasUnsaved(event.currentTarget)) return;
        event.preventDefault();
        close();
      }}
      onClose={({ target, currentTarget: dialog }) => {
        if (target !== dialog || dialog.open) return;
        // The browser also closes a dialog in ways that cannot be refused, such as a phone's Back.
        if (hasUnsaved(dialog)) dialog.showModal();
        close();
      }}
    >
      <header>
        <h2 id={id}>{title}</h2>
        <Button variant="ghost" small icon={X} aria-label="Close" onClick={close} />
      </header>
      <div className="dialog-body stack">{children}</div>
    </dialog>
  );
}

interface FormDialogProps extends DialogProps {
  submit: string;
  danger?: boolean;
  disabled?: boolean;
  /** Whether what is entered may be lost without a question. */
  disposable?: boolean;
  /** The dialog closes when this resolves, unless it resolves to false. */
  onSubmit(data: FormData): unknown;
}

export function FormDialog({ submit, danger, disabled, disposable, onSubmit, children, ...dialog }: FormDialogProps) {
  return (
    <Dialog {...dialog}>
      <Form disposable={disposable} onSubmit={async (data) => (await onSubmit(data)) !== false && dialog.onClose()}>
        {children}
        <footer className="dialog-actions">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Submit variant={danger ? "danger" : "primary"} disabled={disabled}>
            {submit}
          </Submit>
        </footer>
      </Form>
    </Dialog>
  );
}

/** Shows a button that opens a dialog. */
export function DialogButton({ dialog, ...button }: ButtonProps & { dialog(close: () => void): ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}

interface Confirmation {
  title: string;
  /** The body says what will happen, and whether it can be undone. */
  body: ReactNode;
  submit: string;
  danger?: boolean;
  /** The text that the user must type first, where a slip would cost much. */
  typed?: string;
  onConfirm(data: FormData): unknown;
}

function Confirm({ body, typed, onConfirm, ...dialog }: Confirmation & { onClose(): void }) {
  const [text, setText] = useState("");
  return (
    <FormDialog {...dialog} disposable disabled={typed !== undefined && text.trim() !== typed} onSubmit={onConfirm}>
      {typeof body === "string" ? <p>{body}</p> : body}
      {typed !== undefined && (
        <TextField name="confirmation" label={`Type ${typed} to confirm`} onChange={(e) => setText(e.target.value)} />
      )}
    </FormDialog>
  );
}

export function ConfirmButton({ confirm, ...button }: ButtonProps & { confirm: Confirmation }) {
  return <DialogButton {...button} dialog={(close) => <Confirm {...confirm} onClose={close} />} />;
}
