import { webhooks } from "../../webhooks.js";

const serve = async (request) => (await webhooks()).api.fetch(request);

export { serve as DELETE, serve as GET, serve as PATCH, serve as POST, serve as PUT };
