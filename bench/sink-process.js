// A receiver that costs almost nothing: it finds each request's end, counts it and answers 204.
// Paths under /hang get no answer. Under /timed, the body's `sentAt` gives a latency.
import { createServer } from "node:net";

const REPLY = Buffer.from("HTTP/1.1 204 No Content\r\n\r\n");
let state = { count: 0, hung: 0, latenciesMs: [] };

function handle(socket, head, body) {
  if (head.startsWith("POST /hang")) {
    state.hung++;
    return;
  }
  if (head.startsWith("POST /timed")) {
    const { data, sentAt = data.sentAt } = JSON.parse(body);
    state.latenciesMs.push(Number(process.hrtime.bigint() - BigInt(sentAt)) / 1e6);
  }
  state.count++;
  socket.write(REPLY);
}

const server = createServer({ noDelay: true }, (socket) => {
  let unread = Buffer.alloc(0);
  socket.on("error", () => {});
  socket.on("data", (chunk) => {
    unread = unread.length === 0 ? chunk : Buffer.concat([unread, chunk]);
    for (let headEnd = unread.indexOf("\r\n\r\n"); headEnd !== -1; headEnd = unread.indexOf("\r\n\r\n")) {
      const head = unread.toString("latin1", 0, headEnd);
      const end = headEnd + 4 + Number.parseInt(head.slice(head.lastIndexOf("content-length: ") + 16), 10);
      if (unread.length < end) break;
      handle(socket, head, unread.subarray(headEnd + 4, end));
      unread = unread.subarray(end);
    }
  });
});

server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }, () => process.send(server.address().port));
process.on("message", () => {
  process.send(state);
  state = { count: 0, hung: 0, latenciesMs: [] };
});
process.on("disconnect", () => process.exit());
