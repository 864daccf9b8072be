import { readdirSync, readFileSync } from "node:fs";
import { ROOT } from "../support/cli.js";

export interface Piece {
  page: string;
  /** The number of its first line, counted from 1. */
  line: number;
  text: string;
}

const FENCED = /^( *)```(\w*)\n([\s\S]*?)^\1```$/gm;

export const lineAt = (text: string, index: number) => text.slice(0, index).split("\n").length;

export const placeOf = ({ page, line }: Piece) => `${page}:${line}`;

export const read = (path: string) => readFileSync(ROOT + path, "utf8");

export const filesIn = (folder: string, extension: string) =>
  readdirSync(ROOT + folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(extension))
    .map((name) => `${folder}/${name}`);

export const PAGES = [
  ...readdirSync(ROOT).filter((name) => name.endsWith(".md")),
  ...filesIn("docs", ".md"),
  ...filesIn("examples", ".md"),
];

export function blocksOf(languages: string[], pages = PAGES): (Piece & { language: string })[] {
  return pages.flatMap((page) =>
    [...read(page).matchAll(FENCED)]
      .filter(([, , language]) => languages.includes(language))
      .map(({ 2: language, 3: text, index, input }) => ({ page, line: lineAt(input, index) + 1, language, text })),
  );
}

/** Returns the page with its code blocks blanked, so that lines keep their numbers. */
export const proseOf = (page: string) => read(page).replace(FENCED, (block) => block.replace(/.+/g, ""));

/** Finds the first group of each match outside the code blocks. */
export function findInProse(pattern: RegExp, pages = PAGES): Piece[] {
  return pages.flatMap((page) =>
    [...proseOf(page).matchAll(pattern)].map(({ 1: text, index, input }) => ({
      page,
      line: lineAt(input, index),
      text,
    })),
  );
}

export const spansOf = (pages = PAGES) => findInProse(/`([^`]+)`/g, pages);

/** Lists the lines of the shell examples, without comments and with continued lines joined. */
export const shellLines = (): Piece[] =>
  blocksOf(["sh", "bash", "shell"]).flatMap(({ page, line, text }) =>
    text
      .replaceAll("\\\n", "")
      .split("\n")
      .map((each, index) => ({ page, line: line + index, text: each.replace(/(^|\s)#.*/, "").trim() })),
  );

/** Lists each fault with its place. Having nothing to check is a fault too, or a stale pattern would pass. */
export function faultsOf<Each extends Piece>(pieces: Each[], faultOf: (piece: Each) => string | false | undefined) {
  if (pieces.length === 0) return ["Nothing was found to check."];
  return pieces.flatMap((piece) => {
    const fault = faultOf(piece);
    return fault ? [`${placeOf(piece)}: ${fault}`] : [];
  });
}
