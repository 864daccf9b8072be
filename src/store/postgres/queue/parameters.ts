// How a batch travels: its fields as one array of records, and its bodies as one binary value.

export type Field = string | number | null | undefined;

// Quoted once for the record, and that once more for the array.
const quoted = (text: string): string => `\\"${text.replace(/["\\]/g, "\\\\\\$&")}\\"`;

/** One element of an array of a composite type. PostgreSQL reads this faster than JSON. */
export function record(...fields: Field[]): string {
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index];
    if (typeof field === "string" && !/^[\w.:/-]+$/.test(field)) fields[index] = quoted(field);
  }
  // Joining writes nothing for null, which is how a record spells it.
  return `"(${fields.join()})"`;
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
