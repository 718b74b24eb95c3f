import type { Fault } from "../../core/transport.js";
import type { HarnessError } from "../../platform/errors.js";

/** Gathers what is to be said about a trial besides its trace and grades. Nothing here is masked yet. */
export class Findings {
  readonly notes: string[] = [];
  /** Only the first fault is kept, since later ones tend to follow from it. */
  fault: Fault | undefined;
  /** It is set by a fault that every other trial would meet too. */
  stopCause: string | undefined;

  addError(error: HarnessError, code?: Fault["code"]): void {
    this.fault ??= { message: error.message, ...(code && { code }) };
    if (error.stopsRun) this.stopCause ??= error.message;
  }
}
