// Ingest is measured against this Fastify route, which reads each request's bytes, stores nothing and answers 200.
import Fastify from "fastify";

const server = Fastify();
server.addContentTypeParser("application/json", { parseAs: "buffer" }, (_request, body, done) => done(null, body));
server.post("/ingest/api/v1/source/:source/in/:token", (_request, reply) => {
  reply.send({ received: true, event_id: "evt_00000000", duplicate: false });
});

process.send(await server.listen({ host: "127.0.0.1", port: 0 }));
process.on("disconnect", () => process.exit());
