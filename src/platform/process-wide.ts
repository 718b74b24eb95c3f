/** Returns a value that all copies of the library in this process share, and creates it on first use. */
export function processWide<Value>(name: string, create: () => Value): Value {
  const holder = globalThis as Record<symbol, unknown>;
  const key = Symbol.for(`agentprdiff.${name}`);
  holder[key] ??= create();
  return holder[key] as Value;
}
