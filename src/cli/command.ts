import type { Command } from "commander";
import type { Given } from "./flags.js";
import type { Exit, Terminal } from "./terminal.js";

/** What a command is given when it runs. */
export interface CommandInput<Flags = object> {
  given: Given;
  terminal: Terminal;
  flags: Flags;
  args: string[];
}

/** An action throws if it cannot do its work. Only one that may have bad news returns an exit code. */
type Action<Flags> = (call: CommandInput<Flags>) => Promise<Exit> | Promise<void>;

interface Help {
  /** Example command lines. `hookwright` is put in front of each one that does not already contain it. */
  examples: string[];
  notes?: string;
}

/**
 * Gives a command its help, its `--json` flag and its action. The action's code is loaded only when it runs, so that
 * help prints at once.
 */
export type Define = <Flags>(command: Command, help: Help, load: () => Promise<Action<Flags>>) => void;

export function helpText({ notes, examples }: Help): string {
  const lines = examples.map((line) => `  ${line.includes("hookwright ") ? "" : "hookwright "}${line}`);
  return `${notes ? `\n${notes}\n` : ""}\nExamples:\n${lines.join("\n")}`;
}
