import { Check, Copy } from "lucide-react";
import { type MouseEvent, type ReactNode, useState } from "react";
import { Button } from "./button";

/**
 * Copies text, with a fallback: the clipboard API is missing over plain HTTP, and refused in an iframe that was not
 * allowed it.
 */
async function copy(text: string, button: HTMLElement): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const area = Object.assign(document.createElement("textarea"), { value: text, className: "visually-hidden" });
    // The text area goes beside the button, because everything outside an open dialog is inert.
    button.after(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    button.focus();
    if (!copied) throw new Error("The browser refused to copy. Select the text and copy it by hand.");
  }
}

/** Shows a copy icon named `label`, or a full button if it has children. */
export function CopyButton(props: { text: string | (() => Promise<string>); label?: string; children?: ReactNode }) {
  const { text, label = "Copy", children } = props;
  const [copied, setCopied] = useState(false);
  const click = async ({ currentTarget }: MouseEvent<HTMLElement>): Promise<void> => {
    await copy(typeof text === "string" ? text : await text(), currentTarget);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <Button
      variant={children ? "secondary" : "ghost"}
      small={!children}
      icon={copied ? Check : Copy}
      aria-label={children ? undefined : copied ? "Copied" : label}
      onClick={click}
    >
      {children}
    </Button>
  );
}

/** Shows an id or a URL with a button that copies it. `boxed` is for the one thing on a page that must be copied. */
export function Copyable({ text, label, boxed }: { text: string; label?: string; boxed?: boolean }) {
  return (
    <span className={boxed ? "copyable boxed" : "copyable"}>
      <code>{text}</code>
      <CopyButton text={text} label={label} />
    </span>
  );
}
