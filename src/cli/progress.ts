import type { Terminal } from "./terminal.js";

const WIDTH = 30;

/** Shows progress as a bar on a terminal, and otherwise as one line for each tenth. */
export function progressBar({ host: { stderr } }: Terminal, unit: string): (done: number, total: number) => void {
  let shown = -1;
  return (done, total) => {
    const share = total === 0 ? 1 : done / total;
    const step = Math.floor(share * (stderr.isTTY ? 100 : 10));
    if (step === shown) return;
    shown = step;
    const line = `[${"#".repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, ".")}] ${Math.floor(share * 100)}%  ${done} of ${total} ${unit}`;
    // The cursor returns to the start of the line, so that an error is written over the bar and not after it.
    stderr.write(stderr.isTTY && share < 1 ? `${line}\r` : `${line}\n`);
  };
}
