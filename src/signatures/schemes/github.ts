import type { Scheme } from "../scheme.js";
import { custom } from "./custom.js";

const bodyOnly = custom({ signatureHeader: "X-Hub-Signature-256", prefix: "sha256=" });

export const github: Scheme = {
  ...bodyOnly,
  headerNames: [...bodyOnly.headerNames, "X-GitHub-Delivery", "X-GitHub-Event"],

  async sign(outgoing, keys) {
    const headers = await bodyOnly.sign(outgoing, keys);
    headers["X-GitHub-Delivery"] = outgoing.id;
    if (outgoing.eventType !== undefined) headers["X-GitHub-Event"] = outgoing.eventType;
    return headers;
  },
};
