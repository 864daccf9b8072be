import type { Readable } from "node:stream";

/** Reads all of a stream. Past `maxBytes` it stops reading, and throws what `tooLarge` makes. */
export async function readAll(
  stream: AsyncIterable<Uint8Array> | null,
  maxBytes: number,
  tooLarge: () => Error,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of stream ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Gives each chunk of a request's body to `take`, and stops if that throws. `cutOff` makes the error for a hang-up. */
export function readRequest(request: Readable, take: (chunk: Uint8Array) => void, cutOff: () => Error): Promise<void> {
  return new Promise((resolve, reject) => {
    if (request.destroyed) return reject(cutOff());
    const onData = (chunk: Buffer): void => {
      try {
        take(chunk);
      } catch (error) {
        // The rest is read and dropped, or the caller might see a reset in place of our answer.
        request.off("data", onData);
        reject(error);
      }
    };
    request
      .on("data", onData)
      .on("end", resolve)
      .on("close", () => request.readableEnded || reject(cutOff()))
      .resume();
  });
}
