import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { until } from "./client.js";

const CLI = fileURLToPath(new URL("../../../dist/cli/main.js", import.meta.url));
const AS_SVIX = ["--signature-scheme", "svix", "--client-errors", "retry", "--retry-schedule", "1s"];

/** Starts the built server on an empty database, with the settings that the manual gives for moving from Svix. */
export async function startHookwright() {
  const folder = await mkdtemp(join(tmpdir(), "hookwright-comparison-"));
  const token = randomBytes(24).toString("hex");
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("HOOKWRIGHT_"));
  const env = {
    ...Object.fromEntries(inherited),
    HOOKWRIGHT_ADMIN_TOKEN: token,
    HOOKWRIGHT_ENCRYPTION_KEY: randomBytes(32).toString("base64"),
  };
  const shared = ["--database", join(folder, "hooks.db"), "--allow-network", "127.0.0.1", "--allow-http"];
  const launch = (args, more) =>
    spawn(process.execPath, [CLI, ...args, ...shared], { env: { ...env, ...more }, stdio: ["ignore", "pipe", "pipe"] });

  const server = launch(["serve", "--port", "0", ...AS_SVIX]);
  const exited = once(server, "close");
  let output = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (output += chunk));
  async function close() {
    server.kill("SIGKILL");
    await exited;
    await rm(folder, { recursive: true });
  }
  try {
    const url = await until("Hookwright to start", () => {
      if (server.exitCode !== null) throw new Error(`Hookwright did not start: ${output}`);
      return /^URL: +(\S+)\r?\n/m.exec(output)?.[1];
    });
    async function importFrom(svix) {
      const child = launch(["import", "svix", "--json", "--url", svix.url], { HOOKWRIGHT_SVIX_TOKEN: svix.token });
      const [report, errors] = await Promise.all([text(child.stdout), text(child.stderr)]);
      if (!report) throw new Error(`The import failed: ${errors}`);
      return JSON.parse(report);
    }
    return { url: url.replace(/\/$/, ""), token, importFrom, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Starts a receiver, which answers 200 unless `statuses` has another status for the request's path. */
export async function startReceiver() {
  const [arrivals, statuses] = [[], new Map()];
  const server = http.createServer(async (request, response) => {
    const { url: path, headers } = request;
    arrivals.push({ path, headers, id: headers["svix-id"], body: (await buffer(request)).toString() });
    const status = statuses.get(path) ?? 200;
    response.writeHead(status, status === 429 ? { "retry-after": "120" } : {}).end(`Answered ${status} ✓`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    arrivals,
    statuses,
    /** Waits until this many requests with the message have come, and returns them in the order of their paths. */
    received: ({ id }, count = 1) =>
      until(`${count} requests with ${id}`, () => {
        const found = arrivals.filter((arrival) => arrival.id === id);
        return found.length >= count && found.toSorted((a, b) => a.path.localeCompare(b.path));
      }),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
