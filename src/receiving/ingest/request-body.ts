import { formatSize } from "../../domain/quantities.js";
import type { BodyBudget } from "../../runtime/bodies/budget.js";
import { HeldBody } from "../../runtime/bodies/held-body.js";
import { isForm } from "../../signatures/forms.js";
import { headerValue } from "../reading/event-headers.js";
import type { InboundRequest } from "../reading/reading.js";
import { codingsOf, NotPacked, unpack } from "./codings.js";
import { Refusal } from "./rejections.js";
import type { IngestRequest } from "./request.js";

export interface RequestBody {
  /** Reads it at the first call. The limit holds for its bytes as they came, and again after each coding is undone. */
  read(): Promise<Pick<InboundRequest, "body" | "packed">>;
  release(): void;
}

export function requestBody({ headers, readBody }: IngestRequest, budget: BodyBudget, maxBytes: number): RequestBody {
  const held: HeldBody[] = [];
  let reading: ReturnType<RequestBody["read"]> | undefined;

  function hold(declared: unknown, source: IngestRequest["readBody"]): Promise<Buffer> {
    // Otherwise the plain body could wait for the memory that the packed one has been given for parsing.
    held.at(-1)?.endWork();
    const body = new HeldBody(budget);
    held.push(body);
    return body.read({
      declared,
      maxBytes,
      tooLarge: () =>
        new Refusal(
          "payload_too_large",
          `The body is over ${formatSize(maxBytes)}, the limit that --max-inbound-payload sets.`,
        ),
      maxInMemory: budget.maxSourceBytes,
      isForm: isForm(headerValue(headers, "content-type")?.trim()),
      readBody: source,
    });
  }

  async function read(): ReturnType<RequestBody["read"]> {
    const codings = codingsOf(headerValue(headers, "content-encoding"));
    const packed = await hold(headers["content-length"], readBody);
    if (codings.length === 0 || packed.length === 0) return { body: packed };
    try {
      let body = packed;
      for (const coding of codings) {
        const source = body;
        body = await hold(undefined, (take) => unpack(source, coding, take));
      }
      return { body, packed };
    } catch (error) {
      // Express's raw parser unpacks a body and leaves its header. A damaged one is stored as it came.
      if (error instanceof NotPacked) return { body: await hold(packed.length, async (take) => take(packed)) };
      throw error;
    }
  }

  return {
    read: () => (reading ??= read()),
    release() {
      for (const body of held) body.release();
    },
  };
}
