import type { StandardSchema } from "../../domain/standard-schema.js";
import type { FlowOptions, HandlerOptions } from "../../endpoints/handlers/options.js";
import type { ReceivedEvent } from "./event.js";

type TypesOf<Pattern> = Pattern extends `${infer Prefix}*` ? `${Prefix}${string}` : Pattern;

/** The members of the union whose `type` the pattern can match. */
type Matched<Union extends { type: string }, Pattern> = Union extends unknown
  ? [Union["type"] & TypesOf<Pattern>] extends [never]
    ? never
    : Union
  : never;

/** A source whose payloads are the members of `Union`, told apart by their `type`. `hooks.from` makes one. */
export interface TypedSource<Union extends { type: string }> {
  /**
   * Does what `hooks.handle` does. The payload has the type of the members that `pattern` matches, or else that of the
   * `schema`'s output. A pattern that matches no member does not compile.
   */
  handle<Pattern extends Union["type"] | `${string}*`, Payload = Matched<Union, Pattern>>(
    pattern: [Matched<Union, Pattern>] extends [never] ? "a pattern that matches a type of the union" : Pattern,
    handler: (event: ReceivedEvent<NoInfer<Payload>>) => unknown,
    options?: SourceHandlerOptions<Payload>,
  ): void;
}

/** The options of a source's handler. `schema` checks and parses each payload before the handler gets it. */
export type SourceHandlerOptions<Payload = unknown> = HandlerOptions &
  FlowOptions & { schema?: StandardSchema<Payload> | undefined };
