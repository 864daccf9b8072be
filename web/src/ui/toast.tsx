import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { signal } from "./signal";

interface Toast {
  id: number;
  text: string;
  tone: "good" | "bad";
}

const SHOWN_MS = { good: 4000, bad: 12_000 };

const toasts = signal<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number): void => toasts.set(toasts.get().filter((other) => other.id !== id));

export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const id = ++lastId;
  toasts.set([
    ...toasts
      .get()
      .filter((other) => other.text !== text)
      .slice(-2),
    { id, text, tone },
  ]);
  setTimeout(() => dismiss(id), SHOWN_MS[tone]);
}

export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useSyncExternalStore(toasts.subscribe, toasts.get).map(({ id, text, tone }) => (
        <div key={id} className={`toast ${tone}`}>
          {tone === "good" ? <CircleCheck /> : <CircleAlert />}
          <span>{text}</span>
          <button type="button" className="button ghost small icon" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
