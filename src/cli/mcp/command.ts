import type { Command } from "commander";
import type { Define } from "../command.js";
import { remote } from "../remote/commands.js";

export function mcpCommand(program: Command, define: Define): void {
  const command = program
    .command("mcp")
    .description("let a coding agent look into a server, over the Model Context Protocol on standard input and output")
    .option("--allow-replay", "also let it resend a message, and catch up an endpoint");
  define(
    remote(command),
    {
      notes: "The token is HOOKWRIGHT_ADMIN_TOKEN. The agent sees and does only what that token's scopes allow.",
      examples: ["mcp", "mcp --url https://hooks.example.com --allow-replay"],
    },
    async () => (await import("./mcp.js")).serveMcp,
  );
}
