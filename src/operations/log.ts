import pino, { type Level, type Logger } from "pino";

/** JSON lines on standard error. */
export function createLog(level: Level | "silent"): Logger {
  // A log that cannot be written, on a full disk say, must not stop deliveries or fill the memory.
  const destination = pino.destination({ dest: 2, sync: true, maxLength: 1 << 20 }).on("error", () => {});
  return pino({ name: "hookwright", level }, destination);
}
