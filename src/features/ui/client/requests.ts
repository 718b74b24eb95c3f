// Addresses are relative, so each request carries the token that is in the page's own path.
import { useEffect, useState } from "preact/hooks";
import type { State } from "../api-types.js";

const POLL_MS = 1000;

export const pathOf = (route: string, query: Record<string, string>): string =>
  `${route}?${new URLSearchParams(query)}`;

async function request<Value>(path: string, init?: RequestInit): Promise<Value> {
  const response = await fetch(path, init).catch(() => {
    throw new Error("The server doesn't answer. Start 'agentprdiff ui' again, and open its new address.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(sentence(answer.error));
  return answer;
}

/** Our errors are worded to follow "error: ". */
export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function post<Value>(route: string, body: object, signal?: AbortSignal): Promise<Value> {
  return request(route, { method: "POST", body: JSON.stringify(body), signal });
}

export interface Loaded<Value> {
  value?: Value;
  error?: string;
}

/**
 * Loads a path, and again whenever `revision` changes. The older value stays until the newer one has come, and only one
 * request is out at a time, so that a large run is never asked for faster than it can be drawn.
 */
export function useLoaded<Value>(path: string | undefined, revision = ""): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value> & { path?: string; revision?: string }>({});
  const [pending, setPending] = useState<string>();
  useEffect(() => {
    if (path === undefined || pending === path || (loaded.path === path && loaded.revision === revision)) return;
    setPending(path);
    void request<Value>(path)
      .then(
        (value) => ({ value }),
        (error: Error) => ({ error: error.message }),
      )
      .then((result) => {
        setLoaded({ ...result, path, revision });
        setPending((now) => (now === path ? undefined : now));
      });
  }, [path, revision, loaded, pending]);
  return loaded.path === path ? loaded : {};
}

/** Asks for the server's state every second. The function that it returns asks at once. */
export function usePolledState(run: string): [Loaded<State>, () => void] {
  const [loaded, setLoaded] = useState<Loaded<State>>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isOver = false;
    const poll = async (): Promise<void> => {
      const next: Loaded<State> = await request<State>(pathOf("state", { run })).then(
        (value) => ({ value }),
        (error: Error) => ({ error: error.message }),
      );
      if (isOver) return;
      // An answer that says nothing new must not draw a large page again.
      setLoaded((old) => {
        const merged = { value: next.value ?? old.value, error: next.error };
        return JSON.stringify(merged) === JSON.stringify(old) ? old : merged;
      });
      timer = setTimeout(poll, POLL_MS);
    };
    void poll();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [run, round]);
  return [loaded, () => setRound((count) => count + 1)];
}
