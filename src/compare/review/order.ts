/** Orders texts alike on every machine, which `localeCompare` does not. */
export function byText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
