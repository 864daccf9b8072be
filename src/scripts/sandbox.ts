import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import releaseSync from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
  type QuickJSWASMModule,
  Scope,
  type VmCallResult,
} from "quickjs-emscripten-core";
import { messageOf, storable } from "../domain/errors.js";
import { KIB, MIB } from "../domain/quantities.js";
import { MAX_MEMORY_BYTES, OUT_OF_MEMORY, OUT_OF_TIME, ScriptError } from "./jobs.js";

// The package's declarations describe its CommonJS build, where the default export is one level deeper.
const RELEASE_SYNC = releaseSync as unknown as QuickJSSyncVariant;

// Node's types do not declare WebAssembly, so the parts that are used here are.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
};

const PAGE_BYTES = 64 * KIB;
// QuickJS was compiled to start with this much memory.
const INITIAL_BYTES = 16 * MIB;
const MAX_STACK_BYTES = 256 * KIB;
const MAX_ENGINES = 8;
const MAX_ERROR_LENGTH = 2000;
const MAX_LOG_LINES = 50;
const MAX_LOG_LENGTH = 1000;

/**
 * This code runs in the sandbox before the script. Its argument is the only function of ours that a script can reach.
 */
const HARNESS = `(write) => {
  const { parse, stringify } = JSON;
  const shown = (part) => {
    try { return typeof part === "object" && !(part instanceof Error) ? stringify(part) : String(part); }
    catch { return String(part); }
  };
  const log = (...parts) => write(parts.map(shown).join(" ").slice(0, ${MAX_LOG_LENGTH}));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  return async (call, input, ...kept) => {
    let value = await call(parse(input));
    if (kept.length > 0 && value) value = Object.fromEntries(kept.map((name) => [name, value[name]]));
    return stringify(value);
  };
}`;

export interface Invocation {
  code: string;
  functionName: string;
  /** The function's argument, as JSON. Without it, the function is only looked for and not called. */
  input?: string;
  /** If given, only these members of the result are returned. */
  kept?: readonly string[];
  logs: string[];
  outOfTime(): boolean;
}

function explain(thrown: unknown): string {
  const { name, message, stack } = Object(thrown) as { name?: unknown; message?: unknown; stack?: unknown };
  if (typeof message !== "string") return `The script threw ${JSON.stringify(thrown) ?? thrown}.`;
  if (name === "InternalError" && message === "out of memory") return OUT_OF_MEMORY;
  const line = /script\.js:(\d+)/.exec(String(stack))?.[1];
  return `${name ?? "Error"}${line ? ` at line ${line}` : ""}: ${message}`;
}

function evaluate(context: QuickJSContext, scope: Scope, call: Invocation): string | undefined {
  const { code, functionName, input, kept = [], logs } = call;
  const take = (result: VmCallResult<QuickJSHandle>): QuickJSHandle => {
    if (result.error) throw new ScriptError(explain(context.dump(result.error)));
    return scope.manage(result.value);
  };
  const write = context.newFunction("write", (line) => {
    if (logs.length < MAX_LOG_LINES) logs.push(storable(context.getString(line), MAX_LOG_LENGTH));
  });
  const harness = take(context.evalCode(HARNESS, "hookwright", { type: "global" }));
  const invoke = take(context.callFunction(harness, context.undefined, scope.manage(write)));
  take(context.evalCode(code, "script.js", { type: "global" }));
  const lookUp = `typeof ${functionName} === "function" && ${functionName}`;
  const target = take(context.evalCode(lookUp, "hookwright", { type: "global" }));
  if (context.typeof(target) !== "function") throw new ScriptError(`The script has no function named ${functionName}.`);
  if (input === undefined) return undefined;

  const texts = [input, ...kept].map((text) => scope.manage(context.newString(text)));
  const promise = take(context.callFunction(invoke, context.undefined, target, ...texts));
  const { error } = context.runtime.executePendingJobs();
  if (error) take({ error });
  const state = context.getPromiseState(promise);
  if (state.type === "pending") throw new ScriptError(`${functionName} returned a promise that never settles.`);
  const output = take(state.type === "rejected" ? { error: state.error } : { value: state.value });
  return context.typeof(output) === "string" ? context.getString(output) : undefined;
}

interface Engine {
  quickjs: QuickJSWASMModule;
  memory: { buffer: ArrayBuffer };
}

/**
 * Runs scripts in QuickJS, with no network, files, timers or modules. Each call has a runtime and globals of its own.
 * Each owner has a memory of its own, so that not even a flaw in QuickJS could show a stranger's data.
 */
export class Sandbox {
  readonly #compiled: object;
  /** Each owner's engine, with the longest unused first. */
  readonly #engines = new Map<number, Engine>();

  constructor() {
    const file = createRequire(import.meta.url).resolve("@jitl/quickjs-wasmfile-release-sync/wasm");
    this.#compiled = new WebAssembly.Module(readFileSync(file));
  }

  /** Gives the result as JSON, or undefined if it has no such form. Rejects with a `ScriptError` for the script's faults. */
  async call(owner: number, call: Invocation): Promise<string | undefined> {
    const engine = this.#engines.get(owner) ?? (await this.#newEngine());
    // After a failure the engine may have stopped anywhere, so only a clean run puts it back.
    this.#engines.delete(owner);
    const { quickjs, memory } = engine;
    let late = false;
    try {
      const scope = new Scope();
      const runtime = scope.manage(quickjs.newRuntime({ maxStackSizeBytes: MAX_STACK_BYTES }));
      runtime.setInterruptHandler(() => (late ||= call.outOfTime()));
      const output = evaluate(scope.manage(runtime.newContext()), scope, call);
      // A promise can swallow the interruption.
      if (late) throw new ScriptError(OUT_OF_TIME);
      // A memory that has grown cannot shrink, and the bindings may fail to free a runtime in it.
      if (memory.buffer.byteLength === INITIAL_BYTES) this.#keep(owner, engine, scope);
      return output;
    } catch (error) {
      if (late) throw new ScriptError(OUT_OF_TIME);
      // With no memory left, QuickJS cannot even make the error that says so.
      if (memory.buffer.byteLength > MAX_MEMORY_BYTES - 4 * MIB) throw new ScriptError(OUT_OF_MEMORY);
      throw new ScriptError(storable(messageOf(error), MAX_ERROR_LENGTH));
    }
  }

  async #newEngine(): Promise<Engine> {
    // QuickJS's own limit misses most allocations in this build, so the limit is on the memory itself.
    const pages = { initial: INITIAL_BYTES / PAGE_BYTES, maximum: MAX_MEMORY_BYTES / PAGE_BYTES };
    const memory = new WebAssembly.Memory(pages);
    const silent = { print() {}, printErr() {} } as object;
    const variant = newVariant(RELEASE_SYNC, {
      wasmModule: this.#compiled,
      wasmMemory: memory,
      emscriptenModule: silent,
    });
    return { memory, quickjs: await newQuickJSWASMModuleFromVariant(variant) };
  }

  #keep(owner: number, engine: Engine, scope: Scope): void {
    try {
      scope.dispose();
    } catch {
      // The result is good all the same, and the next call gets a new engine.
      return;
    }
    this.#engines.set(owner, engine);
    if (this.#engines.size > MAX_ENGINES) this.#engines.delete(this.#engines.keys().next().value as number);
  }
}
