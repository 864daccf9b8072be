import type { ReactNode } from "react";
import { sentence } from "./format";

type Tone = "good" | "bad" | "warn" | "info" | "neutral";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

const TONES: Record<Tone, string[]> = {
  good: ["success", "succeeded", "delivered", "finished", "enabled", "active", "reading", "verified"],
  bad: ["fail", "failed", "invalid", "rejected"],
  warn: ["retrying", "missed", "failing", "blocked", "paused", "deprecated", "ending", "unverified"],
  info: ["pending", "sending", "running", "reconciled"],
  neutral: [],
};

const WORDS: Record<string, string> = { success: "Delivered", fail: "Failed", canceled: "Cancelled" };

/** Shows any of the API's words for a state, each always in the same colour. */
export function StatusBadge({ status, children }: { status: string; children?: ReactNode }) {
  const tone = (Object.keys(TONES) as Tone[]).find((name) => TONES[name].includes(status)) ?? "neutral";
  return (
    <span className={`badge dotted ${tone}`}>{children ?? WORDS[status] ?? sentence(status.replaceAll("_", " "))}</span>
  );
}
