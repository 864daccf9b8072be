#!/usr/bin/env node
import { Command } from "commander";
import { HookwrightError } from "../domain/errors.js";
import { VERSION } from "../domain/version.js";
import { ALL_FLAGS, addFlags, Given } from "./flags.js";

// Each command's code is loaded when it runs, so that help and mistakes are answered at once.
const program = new Command("hookwright")
  .description("A webhook gateway that needs one database and nothing else.")
  .version(VERSION);

addFlags(program.command("serve"), ALL_FLAGS)
  .description("serve the REST API and deliver messages")
  .addHelpText(
    "after",
    `
Each flag but --env-file is also a variable: --allow-network is HOOKWRIGHT_ALLOW_NETWORK. Lists are comma-separated.
Two settings are variables only:
  HOOKWRIGHT_ADMIN_TOKEN      a token for the API (default: one is made at the first start)
  HOOKWRIGHT_ENCRYPTION_KEY   32 bytes in base64 (default: a key file beside the database)

Example:
  hookwright serve --port 8080 --allow-network 127.0.0.1 --retry-schedule 5s,1m,10m`,
  )
  .action(async (flags) => (await import("./serve.js")).serve(new Given(flags)));

const token = program.command("token").description("manage the API's admin tokens");

addFlags(token.command("create"), ["database"])
  .description("make a token and print it, once")
  .option("--name <name>", "what it is for", "admin")
  .option("--json", "print JSON")
  .action(async (flags) => (await import("./token.js")).createToken(new Given(flags), flags.name, !!flags.json));

addFlags(token.command("list"), ["database"])
  .description("list tokens by id")
  .option("--json", "print JSON")
  .action(async (flags) => (await import("./token.js")).listTokens(new Given(flags), !!flags.json));

addFlags(token.command("revoke <id>"), ["database"])
  .description("stop a token from working, on running servers too")
  .action(async (id, flags) => (await import("./token.js")).revokeToken(new Given(flags), id));

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof HookwrightError ? `hookwright: ${error.message}` : error);
  process.exitCode = 1;
}
