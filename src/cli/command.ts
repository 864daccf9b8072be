import type { Command } from "commander";
import type { Given } from "./flags.js";
import type { Exit, Terminal } from "./terminal.js";

/** One run of a command. */
export interface CommandInput<Flags = object> {
  given: Given;
  terminal: Terminal;
  flags: Flags;
  args: string[];
}

export type Action<Flags> = (call: CommandInput<Flags>) => Promise<Exit>;

export interface Help {
  /** Without the program's name, unless it is in the middle. */
  examples: string[];
  notes?: string;
}

/** Gives a command its help, `--json` and action. The code is loaded when it runs, so that help is answered at once. */
export type Define = <Flags>(command: Command, help: Help, load: () => Promise<Action<Flags>>) => void;

export function helpText({ notes, examples }: Help): string {
  const lines = examples.map((line) => `  ${line.includes("hookwright ") ? "" : "hookwright "}${line}`);
  return `${notes ? `\n${notes}\n` : ""}\nExamples:\n${lines.join("\n")}`;
}
