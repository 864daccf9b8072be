import { type Command, Option } from "commander";
import type { Define } from "../command.js";
import { addFlags } from "../flags.js";

export function exportCommand(program: Command, define: Define): void {
  const body = new Option("--body <body>", "the field in which you publish (default: the catalogue's setting)");
  const command = program
    .command("export")
    .description("print the event types for another tool")
    .command("openapi")
    .description("print the event types as an OpenAPI 3.1 document")
    .option("--url <url>", "ask a running server, and not the database (default, with no database: HOOKWRIGHT_URL)")
    .option("--public", "leave out the types behind feature flags, retired versions and downgrades")
    .addOption(body.choices(["data", "payload", "either"]));
  define(
    addFlags(command, ["database", "signatureScheme"]),
    {
      notes: "The database does not hold the server's --signature-scheme, so give it here too, or use --url.",
      examples: ["export openapi > catalogue.json", "export openapi --url https://hooks.example.com --public"],
    },
    async () => (await import("./export-openapi.js")).printOpenApi,
  );
}
