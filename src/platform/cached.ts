type Store<Key, Value> = { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown };

/** The value that a `Map` or `WeakMap` has for this key. It is made and stored if there is none. */
export function cached<Key, Value>(known: Store<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
