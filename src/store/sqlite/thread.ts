import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { asUnavailable } from "./connection.js";
import { type Batch, type FromThread, failed, type Role, type ThreadData, type ToThread } from "./threads/calls.js";
import { unpack } from "./threads/packing.js";
import { openReader } from "./threads/reader.js";
import { openWriter } from "./threads/writer.js";

// This is the entry of a database thread.

const port = parentPort as MessagePort;
const { path, role, mayMigrate } = workerData as ThreadData;
const post = (message: FromThread): void => port.postMessage(message);

let opened: Role | undefined;

async function answer({ packedCalls, deadline }: Batch): Promise<void> {
  const calls = unpack(packedCalls);
  try {
    opened ??= role === "writer" ? openWriter(path, mayMigrate, post) : openReader(path);
    post(await opened.run(calls, deadline));
  } catch (error) {
    post(calls.map(() => failed(asUnavailable(error) ?? error)));
  }
}

// Nothing in `answer` waits for the event loop, so it ends before the next message is handled.
port.on("message", (message: ToThread) => {
  if (message !== "close") return void answer(message);
  opened?.close();
  port.close();
});
