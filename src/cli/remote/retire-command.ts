import type { Command } from "commander";
import type { Define } from "../command.js";
import { addFlags } from "../flags.js";
import { groupOption } from "./commands.js";

export function retireCommand(program: Command, define: Define): void {
  const command = program
    .command("retire")
    .description("retire a handler's pattern that no process has, and hand its waiting events to the next")
    .argument("<pattern>", "as the handler had it")
    .option("--source <source>", "a source's id or uid")
    .addOption(groupOption())
    .option("--endpoint <endpoint>", "the handlers' endpoint, such as handlers.audit for a name", "handlers")
    .option("--url <url>", "the server, or HOOKWRIGHT_URL (default: http://127.0.0.1:8071)");
  define(
    addFlags(command, []),
    {
      notes: "It takes its token as status does. Events that no other pattern matches become unhandled.",
      examples: ["retire --source stripe invoice.paid", "retire --group shops --endpoint handlers.audit '*'"],
    },
    async () => (await import("./retire.js")).retire,
  );
}
