// All that a reader has chosen stands in the address, after the `#`, so any view can be linked to and reloaded.
import { useLayoutEffect, useState } from "preact/hooks";

/**
 * The report reads `view`, `suite`, `case`, `trial`, `tab`, `step`, `open`, `closed`, `q` and `theme`. It keeps any other
 * key as it is, so a host can add its own.
 */
export type Address = Readonly<Record<string, string | undefined>>;

/** These changes forget the place within a view. */
export const TOP: Address = { step: undefined, open: undefined, closed: undefined };

/** These changes lead to the overview. */
export const HOME: Address = { ...TOP, view: undefined, suite: undefined, case: undefined, trial: undefined };

export function readAddress(): Address {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The link to the present address with these changes. An empty value removes its key. */
export function hrefTo(changes: Address): string {
  const entries = Object.entries({ ...readAddress(), ...changes });
  return `#${new URLSearchParams(entries.filter((entry): entry is [string, string] => Boolean(entry[1])))}`;
}

/** With `replace`, the change is no stop for the Back button. */
export function go(changes: Address, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", hrefTo(changes));
  dispatchEvent(new Event("hashchange"));
}

export function useAddress(): Address {
  const [, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return readAddress();
}

export function caseAddress({ suite, name }: { suite: string; name: string }): Address {
  return { ...HOME, suite, case: name };
}
