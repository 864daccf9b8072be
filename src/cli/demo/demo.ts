import { once } from "node:events";
import type { CommandInput } from "../command.js";
import { parsePort } from "../parsers.js";
import { EXIT, type Exit } from "../terminal.js";
import { startDemo } from "./instance.js";

export async function demo({ given, terminal, flags }: CommandInput<{ history: boolean }>): Promise<Exit> {
  const port = given.read("port", parsePort);
  const signal = terminal.host.trapStop();
  const stopped = once(signal, "abort");
  if (!terminal.json) terminal.note("Setting up the demo…");
  const { url, token, close } = await startDemo({ port, history: flags.history, signal });
  try {
    const link = `${url}/#token=${token}`;
    await terminal.result({ url, token, link }, [
      "",
      `Open ${link}`,
      "",
      "Or try the commands, in another terminal:",
      "",
      `  export HOOKWRIGHT_URL=${url} HOOKWRIGHT_ADMIN_TOKEN=${token}`,
      "  npx hookwright status",
      "  npx hookwright listen --source stripe",
      "",
      "Ctrl-C stops the demo, and deletes its data.",
    ]);
    await stopped;
  } finally {
    await close();
  }
  return EXIT.ok;
}
