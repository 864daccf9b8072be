// How a batch travels: its fields as one array of records, and its bodies as one binary value.

export type Field = string | number | null | undefined;

function encode(field: Field): string | number {
  if (typeof field !== "string") return field ?? "";
  // Quoted once for the record, and that once more for the array.
  return /^[\w.:/-]+$/.test(field) ? field : `\\"${field.replace(/["\\]/g, "\\\\\\$&")}\\"`;
}

/** One element of an array of a composite type. PostgreSQL reads this several times faster than JSON. */
export function record(...fields: Field[]): string {
  return `"(${fields.map(encode).join()})"`;
}

export function array(elements: readonly (string | number)[]): string {
  return `{${elements.join()}}`;
}

/** Many bodies as one binary parameter. In an array they would have to be escaped. */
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
