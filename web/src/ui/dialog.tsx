import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { Button, type ButtonProps } from "./button";
import { Form, Submit, TextField } from "./form";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children?: ReactNode;
}

/** A dialog is open for as long as it is rendered. The browser traps the focus, and closes it on Escape. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(":is(input, select, textarea):enabled")?.focus();
    // Closing the dialog before it is removed gives the focus back to what opened it.
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={id}
      onClose={(event) => event.target === ref.current && !ref.current.open && onClose()}
    >
      <header>
        <h2 id={id}>{title}</h2>
        <Button variant="ghost" small icon={X} aria-label="Close" onClick={onClose} />
      </header>
      <div className="dialog-body stack">{children}</div>
    </dialog>
  );
}

interface FormDialogProps extends DialogProps {
  submit: string;
  danger?: boolean;
  disabled?: boolean;
  /** The dialog closes when this resolves, unless it resolves to false. */
  onSubmit(data: FormData): unknown;
}

export function FormDialog({ submit, danger, disabled, onSubmit, children, ...dialog }: FormDialogProps) {
  return (
    <Dialog {...dialog}>
      <Form onSubmit={async (data) => (await onSubmit(data)) === false || dialog.onClose()}>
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
    <FormDialog {...dialog} disabled={typed !== undefined && text.trim() !== typed} onSubmit={onConfirm}>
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
