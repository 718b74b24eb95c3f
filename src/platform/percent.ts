/** Formats a share from 0 to 1 as a percentage, and null as a dash. */
export function percent(share: number | null): string {
  return share === null ? "-" : `${Math.round(share * 100)}%`;
}
