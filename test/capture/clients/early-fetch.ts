/** Import this before the hooks are installed. */
export const earlyFetch = globalThis.fetch;
