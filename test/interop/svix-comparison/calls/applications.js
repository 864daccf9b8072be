import { missingId, moment, page, UNICODE } from "../fixtures.js";
import { ACCEPTED, BAD_QUERY, LIMITS } from "../rows.js";

export async function applications(api) {
  const whole = { name: UNICODE, uid: "acme", throttleRate: 10, metadata: { [UNICODE]: UNICODE, empty: "" } };
  const { id } = await api.post("/app", whole);
  await api.get(`/app/${id}`);
  await api.get("/app/acme");
  await api.get("/app/acme/");
  await api.get("/app/ACME");
  await api.post("/app", whole);
  await api.post("/app?get_if_exists=true", { name: "Another name", uid: "acme" });
  await api.post("/app?get_if_exists=true", { name: "Second", uid: "second" });
  await api.post("/app?get_if_exists=true", { name: "No uid" });
  for (const changes of [
    {},
    { name: "Renamed" },
    { metadata: { plan: "pro" } },
    { metadata: null },
    { rateLimit: 5 },
    { rateLimit: 6, throttleRate: 7 },
    { throttleRate: null },
    { uid: "second" },
    { uid: null },
    { uid: "acme" },
    { name: null },
    { name: "" },
  ])
    await api.patch(`/app/${id}`, changes);
  await api.put("/app/acme", whole);
  await api.put("/app/acme", { name: "Replaced", uid: "acme" });
  await api.put(`/app/${id}`, { name: "No uid" });
  await api.put("/app/third", { name: "Third", uid: "third" });
  await api.put("/app/third", { name: "No uid" });
  await api.put("/app/fourth", { name: "No uid" });
  await api.put("/app/fifth", { name: "Another uid", uid: "sixth" });
  await api.put("/app/seventh", { name: "A taken uid", uid: "second" });
  await api.listed("A PUT to an id that does not exist").put(`/app/${missingId("app")}`, { name: "New" });
  await api.delete("/app/second");
  await api.get("/app/second");
  await api.patch("/app/second", {});
  await api.delete("/app/second");
  await api.post("/app", { name: "Second again", uid: "second" });
}

export async function applicationValues(api) {
  for (const fields of [
    { name: undefined },
    { name: "" },
    { name: " " },
    { name: 1 },
    { name: "two\nlines\tand a tab" },
    { name: "nul\u0000" },
    { name: "n".repeat(256) },
    { uid: "" },
    { uid: "a-b_c.D9" },
    { uid: "u".repeat(256) },
    { uid: "u".repeat(257) },
    { uid: "a b" },
    { uid: "a:b" },
    { uid: "é" },
    { uid: "app_1" },
    { uid: "ep_1" },
    { uid: "src_1" },
    { uid: null, metadata: null, throttleRate: null, rateLimit: null },
    { throttleRate: 0 },
    { throttleRate: -1 },
    { throttleRate: 1.5 },
    { throttleRate: "1" },
    { throttleRate: 65_535 },
    { rateLimit: 3 },
    { rateLimit: 3, throttleRate: null },
    { metadata: { n: 1 } },
    { metadata: { n: null } },
    { metadata: [] },
    { metadata: { "": "no name" } },
    { metadata: { long: "v".repeat(4000) } },
  ])
    await api.post("/app", { name: "Acme", ...fields });
  for (const fields of [
    { name: "n".repeat(2000) },
    { metadata: { ["k".repeat(1000)]: "a long name" } },
    { metadata: Object.fromEntries(Array.from({ length: 300 }, (_, index) => [index, ""])) },
  ])
    await api.listed(LIMITS).post("/app", { name: "Acme", ...fields });
  for (const fields of [{ name: "bell\u0007" }, { throttleRate: 65_536 }, { metadata: { long: "v".repeat(5000) } }])
    await api.listed(ACCEPTED).post("/app", { name: "Acme", ...fields });
  await api.listed("Unknown fields").post("/app", { name: "Acme", colour: "red" });
}

export async function applicationPages(api) {
  await api.get("/app");
  for (const name of ["c", "a", "e", "b", "d"]) {
    await api.post("/app", { name });
    await moment();
  }
  for (const order of ["", "order=ascending&", "order=descending&"]) await page(api, `/app?${order}`);
  for (const query of ["limit=250", "limit=251", "iterator=x"]) await api.get(`/app?${query}`);
  for (const query of ["limit=-1", "limit=x", "order=x"]) await api.listed(BAD_QUERY).get(`/app?${query}`);
  await api.listed("An empty range").get("/app?limit=0");
  await api.listed(ACCEPTED).get("/app?iterator=");
  await api.listed("Unknown fields").get("/app?colour=red");
  await api.get(`/app?iterator=${missingId("app")}`);
}
