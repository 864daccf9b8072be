const WIDTH = 30;

/** A bar on a terminal, and a line for each tenth anywhere else. */
export function progressBar(unit: string): (done: number, total: number) => void {
  let shown = -1;
  return (done, total) => {
    const share = total === 0 ? 1 : done / total;
    const step = Math.floor(share * (process.stderr.isTTY ? 100 : 10));
    if (step === shown) return;
    shown = step;
    const line = `[${"#".repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, ".")}] ${Math.floor(share * 100)}%  ${done} of ${total} ${unit}`;
    process.stderr.write(process.stderr.isTTY ? `\r${line}${share === 1 ? "\n" : ""}` : `${line}\n`);
  };
}
