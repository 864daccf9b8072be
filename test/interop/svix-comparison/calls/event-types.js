import { page, UNICODE } from "../fixtures.js";
import { ACCEPTED, LIMITS } from "../rows.js";

const schemas = { 1: { type: "object", title: UNICODE, properties: { n: { type: "integer" } }, examples: [{ n: 1 }] } };

export async function eventTypes(api) {
  const [path, whole] = ["/event-type/a.b", { description: UNICODE, schemas, deprecated: true, featureFlag: "beta" }];
  await api.post("/event-type", { name: "a.b", ...whole });
  await api.post("/event-type", { name: "a.b", description: "Again" });
  await api.get(path);
  await api.get("/event-type");
  await api.get("/event-type?with_content=true");
  for (const changes of [
    {},
    { description: "" },
    { featureFlag: null },
    { schemas: null },
    { deprecated: false },
    { archived: true },
    { archived: false },
  ])
    await api.patch(path, changes);
  await api.listed(ACCEPTED).patch(path, { description: null });
  await api.put(path, whole);
  await api.put(path, { description: "Replaced" });
  await api.put(path, whole);
  await api.delete(path);
  await api.delete(path);
  await api.get(path);
  await api.get("/event-type");
  await api.get("/event-type?include_archived=true");
  await api
    .listed("Creating a type with an archived name", "deprecated", "schemas", "featureFlag")
    .post("/event-type", { name: "a.b", description: "Revived" });
  await api.delete(path);
  await api.put(path, { description: "Revived by a PUT" });
  await api.delete(`${path}?expunge=true`);
  await api.get(path);
  await api.patch(path, {});
  await api.delete(path);
  await api.put(path, { description: "Created by a PUT" });
}

export async function eventTypeValues(api) {
  let count = 0;
  for (const fields of [
    { name: "" },
    { name: "a b" },
    { name: "a:b" },
    { name: "a/b" },
    { name: "a.*" },
    { name: "A-b_c..9." },
    { name: "n".repeat(256) },
    { name: "n".repeat(257) },
    { description: "two\nlines" },
    { description: "d".repeat(20_000) },
    { archived: true },
    { featureFlag: "a b" },
    { schemas: {} },
    { schemas: { first: { type: "object" }, 2: { type: "string" } } },
    { schemas: { "any name!": {} } },
    { schemas: { 1: "text" } },
    { schemas: { 1: { type: "nonsense" } } },
    { schemas: [] },
  ])
    await api.post("/event-type", { name: `type${count++}`, description: "", ...fields });
  await api.listed(ACCEPTED).post("/event-type", { name: "undescribed" });
  await api.listed(LIMITS).post("/event-type", { name: "long", description: "d".repeat(200_000) });
  await api
    .listed("`true` or `false` as a schema")
    .post("/event-type", { name: "any", description: "", schemas: { 1: true } });
}

export async function eventTypePages(api) {
  for (const name of ["c", "a", "e", "b", "d"]) await api.post("/event-type", { name, description: "" });
  await page(api, "/event-type?");
  await api.listed("`order` in the list of event types", "name").get("/event-type?order=descending");
  await api.get("/event-type?iterator=bb");
}
