import type { Bindings } from "../volatile/bindings.js";
import type { Marks } from "./exchange.js";
import { RequestMatcher } from "./matcher.js";
import type { RequestMiss } from "./miss.js";
import type { OutsideOptions } from "./outside-options.js";
import type { DescribedRequest, RecordedRequest } from "./recorded-request.js";
import type { SeenSecrets } from "./secrets.js";

/** Looks a request up in its case's recording, and then in those of its suite and of other cases. */
export class RecordedAnswers {
  readonly #options: OutsideOptions;
  readonly #bindings: Bindings;
  readonly #secrets: SeenSecrets;
  readonly #own: RequestMatcher;

  constructor(options: OutsideOptions, bindings: Bindings, secrets: SeenSecrets) {
    this.#options = options;
    this.#bindings = bindings;
    this.#secrets = secrets;
    this.#own = new RequestMatcher(options.mode === "live" ? [] : (options.recorded ?? []), options.rules);
  }

  take(request: DescribedRequest, marks: Marks): RecordedRequest | undefined {
    return this.#take(request, marks) ?? this.#takeMasked(request, marks);
  }

  /** Takes the requests that a replayed tool made when it was recorded. */
  takeThoseOf(tool: number): RecordedRequest[] {
    const made = this.#options.recorded?.filter(({ in_tool }) => in_tool === tool) ?? [];
    for (const { method, url, body, vectors, place } of made)
      this.#own.take({ method, url, body, vectors }, { mayRepeat: false, place });
    return made;
  }

  /** Returns a request that was not found, as it is compared, with the recorded one that is most like it. */
  beside(request: DescribedRequest, isWrite: boolean): Pick<RequestMiss, "requested" | "nearest"> {
    const { recorder, shared } = this.#options;
    const nearest = (recorder ? this.#own : shared.ofSuite()).nearest(request, isWrite);
    return { nearest, requested: this.#bindings.translate(nearest?.compared, this.#own.compared(request)).value };
  }

  withLiveValues(recorded: RecordedRequest): RecordedRequest {
    const { text, headers, redirected_to } = recorded;
    const live = this.#bindings.toLive({ text, headers, redirected_to });
    return { ...recorded, ...live, ...(live.text !== text && { chunks: undefined }) };
  }

  /** A secret that has spaces or several lines fits no wildcard, so the request is tried as it would be stored. */
  #takeMasked(request: DescribedRequest, marks: Marks): RecordedRequest | undefined {
    const body = this.#secrets.masking().json(request.body);
    return body === request.body ? undefined : this.#take({ ...request, body }, marks);
  }

  #take(request: DescribedRequest, marks: Marks): RecordedRequest | undefined {
    const { mode, shared, recorder } = this.#options;
    const mayRepeat = Boolean(marks.read || marks.shared);
    const bindings = this.#bindings;
    const own = this.#own.take(request, { mayRepeat, bindings, place: marks.place });
    if (own || (recorder && !mayRepeat)) return own;
    const ofSuite = shared.ofSuite().take(request, { mayRepeat: true, bindings });
    if (!recorder || marks.shared) return ofSuite;
    // A new read can simply go out, unless nothing may. The engine then finds out whether a cache made it.
    if (mode !== "replay" || (this.#options.borrowsNoReads && !marks.hidden)) return undefined;
    // A hidden read has no step for it to go by. One that is like a read of the case's own is no cache's doing.
    if (marks.hidden && this.#own.hasOneLike(request)) return undefined;
    const borrowed = ofSuite ?? shared.ofOtherCases?.().take(request, { mayRepeat, bindings });
    if (borrowed && marks.hidden) marks.shared = true;
    return borrowed;
  }
}
