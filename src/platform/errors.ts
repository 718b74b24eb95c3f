const HARNESS_ERROR = Symbol.for("agentprdiff.HarnessError");

/**
 * agentprdiff could not do its job. The message names the file, the cause and the next step, and is shown with no
 * stack. If an agent adapter throws it, the trial is an `error` rather than a failure of the agent.
 */
export class HarnessError extends Error {
  override name = "HarnessError";
  /** Every later trial would meet the same fault, such as a refused login, so the run stops early. */
  readonly stopsRun: boolean;

  constructor(message: string, options: { cause?: unknown; stopsRun?: boolean } = {}) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.stopsRun = options.stopsRun ?? false;
    Object.defineProperty(this, HARNESS_ERROR, { value: true });
  }
}

/** Unlike `instanceof`, this also knows the errors of a second copy of the library. */
export function isHarnessError(value: unknown): value is HarnessError {
  return typeof value === "object" && value !== null && HARNESS_ERROR in value;
}

/** Returns what `work` returns, or the HarnessError that it throws. Any other error is a bug, and is thrown on. */
export function catchHarnessError<Value>(work: () => Value): Value | HarnessError {
  try {
    return work();
  } catch (error) {
    if (isHarnessError(error)) return error;
    throw error;
  }
}

export function ignoreHarnessError<Value>(work: () => Value): Value | undefined {
  const result = catchHarnessError(work);
  return isHarnessError(result) ? undefined : result;
}

export function messageOf(thrown: unknown): string {
  if (typeof thrown !== "object" || thrown === null) return String(thrown);
  if ("message" in thrown && typeof thrown.message === "string") return thrown.message;
  try {
    return JSON.stringify(thrown);
  } catch {
    return Object.prototype.toString.call(thrown);
  }
}

/** Formats an error as `Type: message`, which is how traces store it. */
export function describeError(thrown: unknown): string {
  if (!(thrown instanceof Error)) return `Error: ${messageOf(thrown)}`;
  // Many SDKs subclass Error and leave `name` alone.
  const type = thrown.name === "Error" ? thrown.constructor.name || "Error" : thrown.name;
  return `${type}: ${thrown.message}`;
}

/** Returns the `code` of a system error, such as `ENOENT`. */
export function codeOf(thrown: unknown): string | undefined {
  const code = (thrown as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}

/** Fetch says only "fetch failed", and keeps the reason in `cause`. */
export function describeNetworkFault(error: unknown): string {
  const cause = (error as { cause?: { message?: string; code?: string } } | undefined)?.cause;
  const reason = cause?.message || cause?.code;
  return `${describeError(error)}${reason ? ` (${reason})` : ""}`;
}
