// A prompt nearly always starts with the same message objects as the one before. A long trace holds a million messages
// in all, so code that walks its prompts skips that shared start.

/** How many items at the start of two lists are the same objects. */
export function sharedStart(left: readonly unknown[], right: readonly unknown[] = []): number {
  const most = Math.min(left.length, right.length);
  let count = 0;
  while (count < most && left[count] === right[count]) count++;
  return count;
}

/** The messages of some prompts, each object once. */
export function distinctMessages<Message>(prompts: readonly (readonly Message[])[]): Message[] {
  const messages = new Set<Message>();
  prompts.forEach((prompt, index) => {
    for (let at = sharedStart(prompt, prompts[index - 1]); at < prompt.length; at++)
      messages.add(prompt[at] as Message);
  });
  return [...messages];
}

/** Maps the prompts of one trace, each distinct message once. A prompt in which none changes is returned as it is. */
export function promptMapper<From, To>(map: (message: From) => To): (prompt: readonly From[]) => To[] {
  let last: readonly From[] = [];
  let mapped: To[] = [];
  const known = new Map<From, To>();
  const mapOnce = (message: From): To => {
    if (!known.has(message)) known.set(message, map(message));
    return known.get(message) as To;
  };
  return (prompt) => {
    const shared = sharedStart(prompt, last);
    const fresh = prompt.slice(shared);
    const rest = fresh.map(mapOnce);
    const isUnchanged = (shared === 0 || mapped === (last as unknown)) && sharedStart(rest, fresh) === rest.length;
    if (isUnchanged) mapped = prompt as unknown as To[];
    else mapped = (shared === mapped.length ? mapped : mapped.slice(0, shared)).concat(rest);
    last = prompt;
    return mapped;
  };
}
