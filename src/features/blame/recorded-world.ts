// Prepares the world that the trials meet, and finds what in it would stay real.
import { join } from "node:path";
import { isOwnServer } from "../../capture/clients/own-servers.js";
import { mergeRecordings } from "../../capture/merge-recordings.js";
import { checkRecording, fromRecording } from "../../capture/recording-format.js";
import type { Baseline } from "../../core/baseline.js";
import { isLoopback } from "../../core/network.js";
import type { Run } from "../../core/run.js";
import { toolOfRequest } from "../../core/timeline.js";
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
export function whatStaysReal(
  { suite, isRecorded, allowsWrites, recording }: PlannedCase,
  { trace }: Baseline,
): string[] {
  if (!isRecorded) return ["all requests, since the suite sets replay: false"];
  const answered = new Set([...fromRecording(recording).tools.map(({ name }) => name), ...(suite.reads ?? [])]);
  const sending = new Set(trace.http_calls?.map((call) => trace.tool_calls[toolOfRequest(call, trace) ?? -1]?.name));
  const unseen = trace.tool_calls.filter(
    ({ name, server, hosted }) => !server && !hosted && !answered.has(name) && !sending.has(name),
  );
  const names = [...new Set(unseen.map(({ name }) => name))];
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

/** No recording shows such a connection, since replay lets it through. */
export function isLocalService({ url: address }: Connection): boolean {
  const url = new URL(address);
  return (
    !isOwnServer(url) && (url.protocol === "unix:" || (/^(tcp|tls|udp):/.test(address) && isLoopback(url.hostname)))
  );
}
