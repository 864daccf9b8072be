import { HookwrightError } from "../../domain/errors.js";
import { singleFlight } from "../../runtime/single-flight.js";
import { outdated } from "../formats.js";
import type { QueueOperations, SharedOperations, Store } from "../store.js";
import * as groups from "./groups.js";
import type { Operation, OperationKind } from "./operation.js";

/** Reads check that this release may still use the database at most this often. Each write checks for itself. */
const CHECK_FORMAT_EVERY_MS = 5000;

/** Its name includes its group, as in `owners.get`. */
export type NamedOperation = Operation & { name: string };

/** How one store runs each kind of operation. */
export type Runners = Record<OperationKind, (operation: NamedOperation, args: unknown[]) => Promise<unknown>>;

type Method = (...args: unknown[]) => Promise<unknown>;

export const OPERATIONS: ReadonlyMap<string, NamedOperation> = new Map(
  Object.entries(groups).flatMap(([group, operations]) =>
    Object.entries<Operation>(operations).map(([method, operation]) => {
      const name = `${group}.${method}`;
      return [name, { ...operation, name }];
    }),
  ),
);

export function operationNamed(name: string): NamedOperation {
  const operation = OPERATIONS.get(name);
  if (!operation) throw new Error(`The store has no operation ${name}.`);
  return operation;
}

/**
 * Builds a store's groups from the shared declarations and its own queue. The calls are refused once a newer release
 * has left the database unusable by this one.
 */
export function assemble(
  runners: Runners,
  queueOperations: QueueOperations,
  isUsable: () => Promise<boolean>,
): SharedOperations & QueueOperations & Pick<Store, "beforeWrite"> {
  const store: Record<string, Record<string, Method>> = {};
  let checkAt = 0;
  let beforeWrite = (): void => {};

  const checkFormat = singleFlight(async (): Promise<void> => {
    const usable = await isUsable();
    checkAt = usable ? performance.now() + CHECK_FORMAT_EVERY_MS : 0;
    if (!usable) throw outdated();
  });

  /** A statement that fails unexpectedly may have been broken by a newer format, which is then the error to report. */
  async function explain(error: unknown): Promise<never> {
    if (!(error instanceof HookwrightError)) await checkFormat();
    throw error;
  }

  function add(group: string, name: string, method: Method): void {
    store[group] = { ...store[group], [name]: (...args) => method(...args).catch(explain) };
  }

  function addWrite(group: string, name: string, method: Method): void {
    add(group, name, (...args) => {
      beforeWrite();
      return method(...args);
    });
  }

  for (const operation of OPERATIONS.values()) {
    const [group, name] = operation.name.split(".") as [string, string];
    const run = runners[operation.kind];
    if (operation.kind === "write") addWrite(group, name, (...args) => run(operation, args));
    else
      add(group, name, (...args) =>
        performance.now() < checkAt ? run(operation, args) : checkFormat().then(() => run(operation, args)),
      );
  }
  for (const [group, methods] of Object.entries(queueOperations))
    for (const [name, method] of Object.entries<Method>(methods)) addWrite(group, name, method);
  return {
    ...(store as unknown as SharedOperations & QueueOperations),
    beforeWrite(listener) {
      beforeWrite = listener;
    },
  };
}
