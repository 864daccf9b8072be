// Searches compare text here and not in SQL, because the two databases fold case differently, and neither folds accents.

const NOT_ASCII = /[\u0080-\uffff]/;
const ACCENTS = /[\u0300-\u036f]/g;
/** Unicode does not split these letters into a plain one and an accent. */
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const UNSPLIT = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");

/** Gives the form in which texts are compared: in lower case, and without accents. */
export function fold(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  const plain = text.normalize("NFKD").toLowerCase().replace(ACCENTS, "");
  return plain.replace(UNSPLIT, (letter) => PLAIN_LETTERS[letter] as string);
}

/** Folds what a user has asked for. A lone accent is kept, since an empty text would match everything. */
export const foldQuery = (text: string): string => fold(text) || text;

/** Says whether any of the texts holds `folded`, which has been through `foldQuery`. */
export function anyHolds(texts: readonly (string | null)[], folded: string): boolean {
  return texts.some((text) => text !== null && fold(text).includes(folded));
}

/** Finds where `folded` starts in the text as it is written, where folding may have changed lengths. Gives -1 for nowhere. */
export function placeOf(folded: string, text: string): number {
  let ahead = fold(text).indexOf(folded);
  if (ahead < 0) return -1;
  let at = 0;
  for (const step of [4096, 64, 1]) {
    for (; at < text.length; at += step) {
      const { length } = fold(text.slice(at, at + step));
      if (length > ahead) break;
      ahead -= length;
    }
  }
  return at;
}
