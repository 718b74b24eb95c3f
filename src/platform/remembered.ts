const MOST_RESULTS = 1000;

/** Keeps the results of a pure function of a text. It forgets them all when there are many, so its memory is bounded. */
export function remembered<Result>(compute: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    if (results.has(text)) return results.get(text) as Result;
    if (results.size >= MOST_RESULTS) results.clear();
    const result = compute(text);
    results.set(text, result);
    return result;
  };
}
