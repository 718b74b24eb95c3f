import { AsyncLocalStorage } from "node:async_hooks";

export type GeneratorKind = "sync" | "async";

/** A watcher is told how a tool's call goes. */
export interface OutcomeWatcher {
  /** The tool returned a promise. */
  promised?(): void;
  /** The tool gave a result that is no generator. */
  succeed(result: unknown): void;
  /** The tool returned a generator, or its promise gave one. */
  generates(kind: GeneratorKind): void;
  /** The generator yielded a value, or returned one at its end. */
  gives(value: unknown): void;
  /** The generator ran to its end. */
  finished?(hasReturnValue: boolean): void;
  fail(error: unknown): void;
}

/** Runs a tool, and passes on what it returns or throws in the same form: a value, a promise or a generator. */
export function watchOutcome(run: () => unknown, watcher: OutcomeWatcher): unknown {
  const fail = (error: unknown): never => {
    watcher.fail(error);
    throw error;
  };
  const succeed = (result: unknown): unknown => {
    const kind = generatorKind(result);
    if (kind) return watchGenerator(result as Generator, kind, watcher, fail);
    watcher.succeed(result);
    return result;
  };
  let result: unknown;
  try {
    result = run();
  } catch (error) {
    fail(error);
  }
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return succeed(result);
  watcher.promised?.();
  return Promise.resolve(result).then(succeed, fail);
}

export function generatorKind(value: unknown): GeneratorKind | undefined {
  const tag = (value as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag];
  return tag === "Generator" ? "sync" : tag === "AsyncGenerator" ? "async" : undefined;
}

function watchGenerator(
  source: Generator,
  kind: GeneratorKind,
  watcher: OutcomeWatcher,
  fail: (error: unknown) => never,
): Generator {
  // A generator's body runs in the context of whoever reads it, but its requests belong to the tool.
  const inTool = AsyncLocalStorage.snapshot();
  let isOver = false;
  watcher.generates(kind);
  const stepper =
    (method: "next" | "return" | "throw") =>
    (sent: unknown): unknown => {
      const note = (step: IteratorResult<unknown>): IteratorResult<unknown> => {
        if (isOver) return step;
        isOver = step.done === true;
        if (isOver && method === "return") return step;
        if (!isOver || step.value !== undefined) watcher.gives(step.value);
        if (isOver) watcher.finished?.(step.value !== undefined);
        return step;
      };
      const advance = (): IteratorResult<unknown> => inTool(() => source[method](sent));
      if (kind === "async") return Promise.resolve(advance()).then(note, fail);
      try {
        return note(advance());
      } catch (error) {
        return fail(error);
      }
    };
  const methods = { next: stepper("next"), return: stepper("return"), throw: stepper("throw") };
  return Object.assign(Object.create(Object.getPrototypeOf(source)), methods);
}
