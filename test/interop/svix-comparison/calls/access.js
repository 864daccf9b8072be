import { prepare, secretOf } from "../fixtures.js";
import { ACCEPTED } from "../rows.js";

export async function protocol(api) {
  await prepare(api);
  await api.as(undefined).listed("`/health`", "database", "queue", "cache").get("/health");
  await api.as(undefined).get("/health/ping");
  for (const path of ["/health", "/health/ping"]) await api.as(undefined).head(path);
  await api.as(undefined).get("/app");
  await api.as("wrong").get("/app");
  await api.withHeaders({ authorization: "Basic YTpi" }).get("/app");
  await api.listed("An unknown path or method", "body").get("/nothing");
  await api.listed("An unknown path or method").delete("/app");
  await api.get("/app/a%20b");
  await api.get(`/app/${"u".repeat(257)}`);
  for (const body of [undefined, "", "[]", "null", '{"name": "\\ud800"}']) await api.post("/app", body);
  await api.listed("A body that is not JSON").post("/app", "{");
  await api.listed(ACCEPTED).post("/app", '{"name": "a", "name": "b"}');
  await api.withHeaders({ "content-type": "application/json; charset=utf-8" }).post("/app", { name: "Acme" });
  for (const type of ["text/plain", "application/x-www-form-urlencoded"])
    await api.withHeaders({ "content-type": type }).listed("A request's `Content-Type`").post("/app", { name: "Acme" });
  await api.withHeaders({ "content-type": "application/json" }).delete("/app/acme");
}

export async function portal(api, { url }) {
  await prepare(api);
  await api.post("/app", { name: "Other", uid: "other" });
  await api.post("/event-type", { name: "beta", description: "", featureFlag: "beta" });
  await api.post("/event-type", { name: "old", description: "", archived: true });
  await api.post("/app/acme/msg", { eventType: "invoice.paid", eventId: "e1", payload: { n: 1 } });
  const access = "/auth/app-portal-access";
  const linking = api.listed("A portal link's `url`", "url");
  const { token } = await linking.post(`${access}/acme`, {});
  const flagged = await linking.post(`${access}/acme`, { featureFlags: ["beta"] });
  await linking.post("/auth/dashboard-access/acme");
  await api.post(`${access}/nobody`, {});
  await linking.post(`${access}/new`, { application: { name: "New", uid: "new" } });
  await api.get("/app/new");
  await api.post(`${access}/newer`, { application: { name: "Newer", uid: "other" } });

  const [customer, row] = [api.as(token), "A portal token"];
  for (const path of ["/event-type", "/event-type/beta"]) {
    await customer.get(path);
    await api.as(flagged.token).listed(row, "featureFlag").get(path);
  }
  await customer.listed(row).get("/event-type/old");
  await customer.listed(row, "data").get("/event-type?include_archived=true");
  const main = "/app/acme/endpoint/main";
  await customer.post("/app/acme/endpoint", { url: `${url}/`, uid: "main", secret: secretOf(24) });
  await customer.patch(main, { description: "Mine", eventTypes: ["invoice.paid"], throttleRate: 5 });
  await customer.patch(main, { metadata: { a: "b" }, channels: ["eu"] });
  await customer.put(`${main}/headers`, { headers: { "X-Team": "a" } });
  for (const path of ["", "/secret", "/headers", "/stats", "/msg"]) await customer.get(main + path);
  await customer.post(`${main}/secret/rotate`, {});
  for (const path of ["/acme", "/acme/msg", "/acme/msg/e1", "/other", "/other/endpoint", "/nobody/endpoint"])
    await customer.get(`/app${path}`);
  const refused = customer.listed("The `code` of a 403", "code");
  await refused.get("/app");
  await refused.post("/app", { name: "Mine" });
  await refused.patch("/app/acme", { name: "Mine" });
  await refused.post("/app/acme/msg", { eventType: "invoice.paid", payload: {} });
  await refused.delete("/app/acme/msg/e1/content");
  await refused.post("/event-type", { name: "mine", description: "" });
  await refused.post(`${access}/acme`, {});
  await customer.listed(row).post(`${main}/send-example`, { eventType: "svix.ping" });
  await customer.delete(main);
  await refused.delete("/app/acme");
  await customer.listed(row).post("/auth/logout");
  await api.delete("/app/acme");
  await api.as(flagged.token).listed(row).get("/app/acme/endpoint");
}
