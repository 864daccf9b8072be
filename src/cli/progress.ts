import type { Terminal } from "./terminal.js";

const WIDTH = 30;

/** Shows progress as a bar on a terminal, and otherwise as one line for each tenth. */
export function progressBar(
  { host: { stderr } }: Terminal,
  unit: string,
): (done: number, total: number, detail?: string) => void {
  let [shown, width] = ["", 0];
  return (done, total, detail = "") => {
    const share = total === 0 ? 1 : done / total;
    const step = stderr.isTTY ? `${Math.floor(share * 100)} ${detail}` : `${Math.floor(share * 10)}`;
    if (step === shown) return;
    shown = step;
    const line = `[${"#".repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, ".")}] ${Math.floor(share * 100)}%  ${done} of ${total} ${unit}${detail && `: ${detail}`}`;
    // A shorter line must cover the one before it.
    if (stderr.isTTY) width = Math.max(width, line.length);
    // The cursor returns to the start of the line, so that an error is written over the bar and not after it.
    stderr.write(line.padEnd(width) + (stderr.isTTY && share < 1 ? "\r" : "\n"));
  };
}
