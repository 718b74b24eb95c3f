// Prepares the world that the trials meet, and finds what in it would stay real.
import { join } from "node:path";
import { isOwnServer } from "../../capture/clients/own-servers.js";
import { mergeRecordings } from "../../capture/merge-recordings.js";
import { checkRecording, fromRecording } from "../../capture/recording-format.js";
import type { Baseline } from "../../core/baseline.js";
import { isLoopback } from "../../core/network.js";
import { isHeld, type Run } from "../../core/run.js";
import { toolOfRequest } from "../../core/timeline.js";
import type { Trace } from "../../core/trace.js";
import type { Connection } from "../../core/transport.js";
import { readBase } from "../../engine/baselines/base-files.js";
import type { PlannedCase } from "../../engine/planned-case.js";
import { ignoreHarnessError } from "../../platform/errors.js";
import { readTree } from "../../platform/git/tree.js";
import { decodeText, joinWords } from "../../platform/text.js";
import { parseUnpacked } from "../../store/baseline-format.js";
import { loansOf } from "../../store/borrowed.js";
import { caseFile } from "../../store/names.js";
import { parseRecording } from "../../store/pairs.js";

/**
 * A branch that has recorded again holds the new writes, and the merge base the old ones. A mix of old and new parts
 * may make either, so both recordings answer.
 */
export async function addRecordingAtBase(
  planned: PlannedCase,
  { settings: { base } }: Run,
  root: string,
): Promise<void> {
  const { run } = planned;
  if (!base || !planned.isRecorded || (planned.recording && !run.replayed_baseline)) return;
  const { source } = await readBase(base.ref, root);
  const file = [run.renamed_from ?? run, run].map(caseFile).find((name) => source.text(name)) ?? caseFile(run);
  const bytes = (await readTree(base.commit, join(root, "recordings"), (path) => path === file)).get(file);
  const own = planned.recording ? [planned.recording] : [];
  if (bytes) {
    const lenders = ignoreHarnessError(() => parseUnpacked(source.text(file) ?? "", file, source.shared(file)));
    const label = `the recording ${file} at the merge base with ${base.ref}`;
    const { recording } = parseRecording(decodeText(bytes), label, checkRecording, () =>
      loansOf(lenders ? [lenders] : []),
    );
    planned.recording = mergeRecordings([recording, ...own]);
  }
  // The question is what broke the case since the merge base, whatever the branch has accepted.
  run.replayed_baseline = run.accepted = undefined;
}

/** Lists what every trial would really do, as far as the suite and the baseline show it. */
export function whatStaysReal(planned: PlannedCase, { trace }: Baseline): string[] {
  const { suite, isRecorded, allowsWrites } = planned;
  if (!isRecorded) return ["all requests, since the suite sets replay: false"];
  const names = localTools(planned, trace);
  return [
    ...(allowsWrites ? ["the writes that the recording lacks, under --allow-writes"] : []),
    ...(suite.network?.passThrough ?? []).map((pattern) => `${pattern}, which network.passThrough lists`),
    ...(names.length > 0
      ? [
          `whatever ${joinWords(names)} may do to files or a database (if a tool only reads, list it in the suite's reads)`,
        ]
      : []),
  ];
}

/** An edit may lead to a tool that the baseline never called, so that nobody was asked about it. This says why to stop then. */
export function whyNewToolStops(planned: PlannedCase, baseline: Baseline): string | undefined {
  const called = new Set(baseline.trace.tool_calls.map(({ name }) => name));
  const names = planned.run.trials
    .flatMap((trial) => localTools(planned, trial.trace, isHeld(trial)))
    .filter((name) => !called.has(name));
  if (!planned.isRecorded || names.length === 0) return undefined;
  return (
    `The agent called ${joinWords([...new Set(names)])}, which the baseline never did. That sent no request, so it may ` +
    "have changed files or a database, and further trials would do so again. Pass --yes to go on, or list a tool that " +
    "only reads in the suite's reads."
  );
}

/** The tools whose calls sent no request. Once a write is held back, the calls that are left fail or never run. */
function localTools({ suite, recording }: PlannedCase, trace: Trace, isCutShort = false): string[] {
  const answered = new Set([...fromRecording(recording).tools.map(({ name }) => name), ...(suite.reads ?? [])]);
  const sending = new Set(trace.http_calls?.map((call) => trace.tool_calls[toolOfRequest(call, trace) ?? -1]?.name));
  const unseen = trace.tool_calls
    .filter(({ result, error }) => !isCutShort || (result !== null && !error))
    .filter(({ name, server, hosted }) => !server && !hosted && !answered.has(name) && !sending.has(name));
  return [...new Set(unseen.map(({ name }) => name))];
}

/** No recording shows such a connection, since replay lets it through. */
export function isLocalService({ url: address }: Connection): boolean {
  const url = new URL(address);
  return (
    !isOwnServer(url) && (url.protocol === "unix:" || (/^(tcp|tls|udp):/.test(address) && isLoopback(url.hostname)))
  );
}
