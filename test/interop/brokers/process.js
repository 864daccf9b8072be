// Plain JavaScript, because the benchmark starts its brokers with this too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export { freePort } from "../../support/postgres-server.js";
export { findProgram } from "../../support/programs.js";

const KEPT_OUTPUT_CHARACTERS = 8000;

// The shell becomes the server, and leaves a child that kills their process group when our pipe to it closes.
// An `exit` listener would not do, because a signal ends a test's process without calling it.
const WATCHED = 'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

/** A new folder for a server's data, and the way to remove it. */
export function dataFolder(name) {
  const path = mkdtempSync(join(tmpdir(), `hookwright-${name}-`));
  return { path, remove: () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }) };
}

/** Whether something accepts connections on this loopback port. */
export async function accepts(port) {
  const socket = connect(port, "127.0.0.1");
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/**
 * Starts a server in a process group of its own, which ends when this process does. It resolves once `port` accepts
 * connections and `ready(output)` gives true; both are optional, and a `ready` that throws is asked again.
 * `env` adds to this process's environment, and other options go to `spawn`.
 */
export async function startServer(command, args, { port, ready = () => true, timeoutMs = 180_000, env, ...rest } = {}) {
  const child = spawn("sh", ["-c", WATCHED, "sh", command, ...args], {
    ...rest,
    env: { ...process.env, ...env },
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => (output = (output + text).slice(-KEPT_OUTPUT_CHARACTERS)));
  await once(child, "spawn");
  const exited = once(child, "exit");
  const running = () => child.exitCode === null && child.signalCode === null;

  const server = {
    pid: child.pid,
    running,
    /** The end of what the server has printed. */
    output: () => output,
    /** Sends SIGKILL to the server's process group, and waits for the server to end. It may be called twice. */
    async kill() {
      if (running()) process.kill(-child.pid, "SIGKILL");
      await exited;
    },
  };

  let lastError;
  for (const deadline = Date.now() + timeoutMs; running() && Date.now() < deadline; await sleep(100)) {
    try {
      if ((port === undefined || (await accepts(port))) && (await ready(output))) return server;
    } catch (error) {
      lastError = error;
    }
  }
  const problem = running() ? `was not ready within ${timeoutMs} ms` : "ended before it was ready";
  await server.kill();
  throw new Error(`${command} ${problem}. It printed:\n${output}`, { cause: lastError });
}
