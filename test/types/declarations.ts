import { parseSync, Visitor } from "rolldown/utils";
import { filesIn, lineAt, type Piece, read } from "../docs/pages.js";

/** The bundled declarations, which only `npm run build` writes. */
export const BUNDLES = filesIn("dist/types", ".d.ts");

export const ENTRIES = Object.entries<any>(JSON.parse(read("package.json")).exports).flatMap(([path, entry]) =>
  entry.require
    ? {
        name: `hookwright${path.slice(1)}`,
        types: entry.require.types.slice(2),
        code: entry.import.default.slice(2),
        commonjs: entry.require.default.slice(2),
      }
    : [],
);

/** A declaration or a member of one. Its `text` is its name. */
export interface Declared extends Piece {
  /** The top-level declaration that a member belongs to. */
  parent?: string;
  isCall: boolean;
  hasDoc: boolean;
}

function declaredIn(page: string): Declared[] {
  const source = read(page);
  const { program, comments } = parseSync(page, source);
  // An editor shows only a comment that starts its line.
  const documented = new Set(
    comments
      .filter(
        ({ value, start }) => value.startsWith("*") && /(^|\n) *$/.test(source.slice(Math.max(0, start - 80), start)),
      )
      .map(({ end }) => end + source.slice(end).search(/\S/)),
  );
  const found: Declared[] = [];
  const add = ({ start }: any, text: string, isCall: boolean, parent?: string) =>
    found.push({ page, line: lineAt(source, start), text, parent, isCall, hasDoc: documented.has(start) });

  for (const node of program.body as any[]) {
    const parent = node.id?.name;
    if (!parent) continue;
    add(node, parent, node.type === "TSDeclareFunction");
    const member = (each: any, isCall: boolean) => void (each.key.name && add(each, each.key.name, isCall, parent));
    const property = (each: any) =>
      each.key.type !== "PrivateIdentifier" &&
      member(each, each.typeAnnotation?.typeAnnotation.type === "TSFunctionType");
    new Visitor({
      TSMethodSignature: (each) => member(each, each.kind === "method"),
      MethodDefinition: (each) => each.kind !== "constructor" && member(each, each.kind === "method"),
      TSPropertySignature: (each) => node.type !== "ClassDeclaration" && property(each),
      PropertyDefinition: property,
    }).visit({ ...program, body: [node] });
  }
  return found;
}

export const DECLARED = BUNDLES.flatMap(declaredIn);

/** What an entry exports, and whether each is only a type. */
export function exportsOf(page: string) {
  return parseSync(page, read(page)).module.staticExports.flatMap(({ entries }) =>
    entries.map(({ exportName, isType }) => ({ name: exportName.name!, isType })),
  );
}

/** The code of each `@example`. One that uses an export of the package without importing it is given the import. */
export function docExamples(): (Piece & { language: string })[] {
  const exported = ENTRIES.flatMap((entry) => exportsOf(entry.types).map(({ name }) => ({ name, from: entry.name })));
  return BUNDLES.flatMap((page) =>
    [...read(page).matchAll(/@example\b(.*?)(?=\n\s*\* @|\*\/)/gs)].map(({ 1: written, index, input }) => {
      const code = written.replace(/^ *\* ?/gm, "").replace(/^```\w*$/gm, "");
      const imports = exported
        .filter(({ name }) => new RegExp(`\\b${name}\\b`).test(code))
        .filter(({ name }) => !new RegExp(`(import|const|type|interface) [^=:;(]*\\b${name}\\b`).test(code))
        .map(({ name, from }) => `import { ${name} } from "${from}";`);
      return { page, line: lineAt(input, index), language: "ts", text: imports.join("") + code };
    }),
  );
}
