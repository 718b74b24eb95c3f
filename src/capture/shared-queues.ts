import { AsyncResource } from "node:async_hooks";
import Module, { createRequire } from "node:module";

type Add = (this: unknown, task: () => unknown, ...rest: unknown[]) => unknown;
type LoadedModule = { exports?: { default?: { prototype?: { add?: Add } } } };
type Load = (this: LoadedModule, file: string) => unknown;

const QUEUE_FILE = /[\\/]p-queue[\\/]dist[\\/]index\.js$/;

/**
 * LangChain's `maxConcurrency` is a p-queue, which starts a waiting task from the end of another, and so on behalf of
 * that other task's trial. This ties each task to the trial that queued it, in every copy, loaded now or later.
 */
export function bindSharedQueues(): void {
  for (const [file, loaded] of Object.entries(createRequire(import.meta.url).cache)) bindQueue(file, loaded);
  const prototype = Module.prototype as unknown as { load: Load };
  const { load } = prototype;
  prototype.load = function (file) {
    const result = load.call(this, file);
    bindQueue(file, this);
    return result;
  };
}

function bindQueue(file: string, loaded: LoadedModule | undefined): void {
  const queue = QUEUE_FILE.test(file) ? loaded?.exports?.default?.prototype : undefined;
  const add = queue?.add;
  if (!queue || !add) return;
  queue.add = function (task, ...rest) {
    return add.call(this, AsyncResource.bind(task), ...rest);
  };
}
