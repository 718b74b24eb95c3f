/** One value for the process, however many copies of the library it has loaded. */
export function processWide<Value>(name: string, create: () => Value): Value {
  const holder = globalThis as Record<symbol, unknown>;
  const key = Symbol.for(`agentprdiff.${name}`);
  holder[key] ??= create();
  return holder[key] as Value;
}
