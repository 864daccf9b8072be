/** Many bodies as one binary parameter. In JSON or an array they would have to be escaped. */
export interface Blobs {
  /** Gives the place where it starts, counted from 1 as SQL does. */
  add(bytes: Uint8Array): number;
  join(): Buffer;
}

export function createBlobs(): Blobs {
  const parts: Uint8Array[] = [];
  let length = 0;
  return {
    add(bytes) {
      parts.push(bytes);
      length += bytes.length;
      return length - bytes.length + 1;
    },
    join: () => Buffer.concat(parts, length),
  };
}
