import type { CommandInput } from "../command.js";
import { EXIT, type Exit, some } from "../terminal.js";
import { endpointPathOf, type OwnerFlags, requiredOwner } from "./owner.js";
import { Server } from "./server.js";

export async function retire(call: CommandInput<OwnerFlags & { endpoint: string }>): Promise<Exit> {
  const { terminal, flags } = call;
  const [pattern = ""] = call.args;
  const path = `${endpointPathOf(requiredOwner(flags, ["--source", "--group"]), flags.endpoint)}/pattern`;
  const { json } = await new Server(call).callOnce<{ unhandled: number }>("DELETE", path, { query: { pattern } });
  await terminal.result({ pattern, ...json }, [
    `Retired ${pattern}. Its waiting events go to the next pattern that matches them.`,
    ...(json.unhandled > 0 ? [`No other pattern matches ${some(json.unhandled, "event")}, now unhandled.`] : []),
  ]);
  return EXIT.ok;
}
