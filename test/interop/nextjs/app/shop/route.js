import { webhooks } from "../webhooks.js";

export async function GET() {
  const { hooks, handled } = await webhooks();
  return Response.json({
    handled,
    portalUrl: (await hooks.portal.access("acme")).url,
    ingestUrl: (await hooks.sources.get("stripe")).ingestUrl,
    adminToken: (await hooks.tokens.create({ name: "office", role: "admin" })).token,
  });
}

export async function POST(request) {
  const { hooks } = await webhooks();
  return Response.json(await hooks.publish("acme", { type: "invoice.paid", data: await request.json() }));
}
