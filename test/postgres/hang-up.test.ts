import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { Hookwright } from "../../src/index.js";
import { poolOn } from "../support/pool.js";

function message(type: string, body: string) {
  const bytes = Buffer.from(`${type}....${body}`, "latin1");
  bytes.writeUInt32BE(4 + body.length, 1);
  return bytes;
}

/** A client that connects just before a restart reads these at once: authenticated, ready, and shutting down. */
const WELCOME_AND_FAREWELL = Buffer.concat([
  message("R", "\0\0\0\0"),
  message("Z", "I"),
  message("E", "SFATAL\0C57P01\0Mterminating connection due to administrator command\0\0"),
]);

test.each(["our own", "a borrowed"])("a connection that ends as %s pool hands it over is no crash", async (whose) => {
  const server = createServer((socket) =>
    socket.on("error", () => {}).once("data", () => socket.end(WELCOME_AND_FAREWELL)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const uncaught: Error[] = [];
  const note = (error: Error) => uncaught.push(error);
  process.on("uncaughtExceptionMonitor", note);
  onTestFinished(() => void process.off("uncaughtExceptionMonitor", note));

  const database = `postgres://postgres@127.0.0.1:${(server.address() as AddressInfo).port}/postgres`;
  const where = whose === "our own" ? { database } : { pool: poolOn(database) };
  const opening = Hookwright.open({ ...where, encryptionKey: Buffer.alloc(32, 1).toString("base64") });
  await expect(opening).rejects.toMatchObject({ code: "store_unavailable" });
  expect(uncaught).toEqual([]);
});
