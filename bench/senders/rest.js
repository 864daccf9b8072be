import { randomUUID } from "node:crypto";
import { openClients } from "../harness/client.js";
import { withHooks } from "../harness/library.js";
import { startServer } from "../harness/server.js";
import { connect, untilNoRows } from "../harness/sql.js";
import { payloadOf, TYPE } from "../harness/workload.js";

/** Publishes to the built server as the Svix SDK does, with a token and a new Idempotency-Key. */
export async function open({ database, workload, execArgv }) {
  const { token } = await withHooks(database, (hooks) => hooks.tokens.create({ name: "bench" }));
  const server = await startServer(database, execArgv);
  const connection = await connect(database);
  const clients = openClients(server.origin);
  const body = Buffer.from(JSON.stringify({ eventType: TYPE, payload: payloadOf(workload.kib) }));
  return {
    pid: server.pid,
    publish(app) {
      const headers = [
        "authorization",
        `Bearer ${token}`,
        "content-type",
        "application/json",
        "idempotency-key",
        randomUUID(),
      ];
      return clients.post(`/api/v1/app/${workload.path}-${app}/msg?with_content=false`, headers, body, 202);
    },
    recorded: () => untilNoRows(connection.sql, "hookwright.pending"),
    close: () => Promise.all([clients.close(), connection.close()]).finally(server.stop),
  };
}
