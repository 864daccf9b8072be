import { LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, type MouseEvent, useState } from "react";
import { Link, type LinkProps } from "react-router";
import { toast } from "./toast";

interface Look {
  variant?: "primary" | "secondary" | "danger" | "ghost";
  small?: boolean;
  /** A button with an icon and no children also needs an `aria-label`. */
  icon?: LucideIcon;
}

const classOf = (variant = "secondary", small?: boolean, bare?: boolean): string =>
  `button ${variant}${small ? " small" : ""}${bare ? " icon" : ""}`;

export interface ButtonProps extends Look, Omit<ComponentProps<"button">, "onClick"> {
  busy?: boolean;
  /** If the handler returns a promise, the button is busy until that settles, and a failure becomes a toast. */
  onClick?: ((event: MouseEvent<HTMLButtonElement>) => unknown) | undefined;
}

export function Button({ variant, small, icon: Icon, busy, onClick, children, ...rest }: ButtonProps) {
  const [running, setRunning] = useState(false);
  const waiting = busy || running;
  // A waiting button ignores clicks but is not `disabled`, which would drop the keyboard's focus.
  const click = (event: MouseEvent<HTMLButtonElement>): void => {
    if (waiting) {
      event.preventDefault();
      return;
    }
    const result = onClick?.(event);
    if (!(result instanceof Promise)) return;
    setRunning(true);
    result.catch((error: Error) => toast(error.message, "bad")).finally(() => setRunning(false));
  };
  return (
    <button
      type="button"
      className={classOf(variant, small, !children)}
      title={rest["aria-label"]}
      aria-busy={waiting}
      onClick={click}
      {...rest}
    >
      {waiting ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ variant, small, icon: Icon, children, ...rest }: Look & LinkProps) {
  return (
    <Link className={classOf(variant, small, !children)} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}

/** Shows a few choices side by side, of which one is selected. */
export function Segmented<Value extends string>(props: {
  label: string;
  value: Value;
  options: readonly (readonly [value: Value, label: string])[];
  onChange(value: NoInfer<Value>): void;
}) {
  return (
    <fieldset className="segmented" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {label}
        </button>
      ))}
    </fieldset>
  );
}
