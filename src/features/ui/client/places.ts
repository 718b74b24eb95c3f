// The address also holds `run`, or `from` and `to` for a comparison, or `list` for the list of runs or the health page.
import { type Address, HOME } from "../../../report/html/client/address.js";

/** These changes lead to the newest run, and follow whichever is the newest. */
export const LATEST: Address = {
  ...HOME,
  run: undefined,
  from: undefined,
  to: undefined,
  list: undefined,
  q: undefined,
  tab: undefined,
};

export const RUN_LIST: Address = { ...LATEST, list: "runs" };
export const HEALTH: Address = { ...LATEST, list: "health" };

/** Names a run by its kind and local time, which its id holds. */
export function runLabel(id: string): string {
  const [, time = "", kind] = /^(\w+Z)-\d+-([a-z]+)/.exec(id) ?? [];
  const date = new Date(time.replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" } as const;
  return kind ? `${kind} · ${date.toLocaleString(undefined, parts)}` : id;
}
