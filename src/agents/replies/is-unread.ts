/** Whether an agent's reply is a response or a stream. Left unread, it would pass every negative assertion. */
export function isUnread(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  const isGenerator = Object.prototype.toString.call(value) === "[object Generator]";
  return isGenerator || Symbol.asyncIterator in value || "textStream" in value || "bodyUsed" in value;
}
