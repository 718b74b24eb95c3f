/** Whether an agent's reply is a response or a stream. Left unread, it would pass every negative assertion. */
export function isUnread(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  const isGenerator = Object.prototype.toString.call(value) === "[object Generator]";
  return isGenerator || Symbol.asyncIterator in value || "textStream" in value || "bodyUsed" in value;
}

/** Lists the fields of a plain object that hold one, as in `{ stream, sessionId }`. */
export function unreadFields(value: unknown): [string, object][] {
  if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return [];
  const isSpent = (one: object): boolean =>
    ["bodyUsed", "locked", "destroyed"].some((key) => (one as Record<string, unknown>)[key] === true);
  return Object.entries(value).filter(([, one]) => isUnread(one) && !isSpent(one));
}

export function needsReading(value: unknown): value is object {
  return isUnread(value) || unreadFields(value).length > 0;
}
