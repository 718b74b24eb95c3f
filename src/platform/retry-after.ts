/**
 * Matches a provider's error that waiting won't fix. Gemini also calls its per-minute limit a quota, so that word is
 * not enough: a quota counts as spent only if it is daily, a spending cap, or a limit of 0.
 */
export const SPENT_QUOTA: RegExp =
  /insufficient[_ ](?:quota|credits|balance)|credit balance|billing_(?:hard_limit|error)|API usage limits|spend_limit_reached|PerDay|"quotaId": ?"[\w-]*Daily|spend(?:ing)? cap\b|quota[^"]{0,200}\blimit: 0(?!\.?\d)/i;

/** Reads `Retry-After`, which is seconds or a date, or the milliseconds that OpenAI and Azure also send. */
export function retryAfterMs(headers: Headers): number | undefined {
  const milliseconds = Number.parseFloat(headers.get("retry-after-ms") ?? "");
  if (milliseconds >= 0) return milliseconds;
  const text = headers.get("retry-after")?.trim();
  if (!text) return undefined;
  const wait = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
