/**
 * A refusal that no wait mends. Gemini words its per-minute limit like a quota, so that word is not enough: its spent
 * ones are daily, a spending cap, or a limit of 0 for a model that the plan lacks.
 */
export const SPENT_QUOTA: RegExp =
  /insufficient[_ ](?:quota|credits|balance)|credit balance|billing_(?:hard_limit|error)|API usage limits|PerDay|"quotaId": ?"[\w-]*Daily|spend(?:ing)? cap\b|quota[^"]{0,200}\blimit: 0(?!\.?\d)/i;

/** The wait that a response asks for. `Retry-After` is seconds or a date; OpenAI and Azure also send milliseconds. */
export function retryAfterMs(headers: Headers): number | undefined {
  const milliseconds = Number.parseFloat(headers.get("retry-after-ms") ?? "");
  if (milliseconds >= 0) return milliseconds;
  const text = headers.get("retry-after")?.trim();
  if (!text) return undefined;
  const wait = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
