import type { CaseRun, RunVerdict } from "../../core/run.js";
import { PROBE_SUITE_PREFIX } from "../../store/baselines.js";
import { analyseProbe, type ProbeOutcome, type ProbeSubject, successAssertion } from "./result.js";

export type ProbeMode = "probe" | "record" | "check";

/** A run's design holds these facts, so that its report needs nothing but the saved run. */
export interface About {
  mode: ProbeMode;
  /** There is one for each of the run's cases. */
  subjects: ProbeSubject[];
  skipped: ProbeOutcome["skipped"];
}

/** Scores the scenarios of a run. */
export function probeOutcome(verdict: RunVerdict): ProbeOutcome {
  const { run } = verdict;
  const isChecked = run.cases.some(({ baseline }) => baseline);
  const {
    mode = run.mode === "record" ? "record" : isChecked ? "check" : "probe",
    subjects = run.cases.map(subjectFromTrials),
    skipped = [],
  } = (run.design?.about ?? {}) as Partial<About>;
  const results = verdict.cases.map((one, at) => analyseProbe(subjects[at] as ProbeSubject, one, run, mode));
  const problems = [...new Set([...run.problems, ...(run.stopped ? [run.stopped.message] : [])])];
  // Only the gate says that something got worse. A low score alone is a finding.
  const exit_code = mode === "probe" && verdict.exit_code === 1 ? 0 : verdict.exit_code;
  return { results, skipped, notes: notesOf(verdict), problems, exit_code };
}

/** A run that has no design still names its scenarios, and the assertion that decided each. */
function subjectFromTrials({ suite_name, case_name, trials }: CaseRun): ProbeSubject {
  const tool = suite_name.slice(PROBE_SUITE_PREFIX.length);
  const names = trials.flatMap(({ grades }) => grades.map(({ name }) => name));
  const source = (["verify", "judge"] as const).find((one) => names.includes(successAssertion(one)));
  return {
    ...{ tool, scenario: case_name, program: tool, success_source: source ?? "claim" },
    ...{ description: null, complexity: null, scenario_version: null, scenario_created: null, expected_turns: null },
  };
}

function notesOf({ run, cases, suite_test }: RunVerdict): string[] {
  const notes = run.cases.flatMap(({ trials }) => trials.flatMap((trial) => trial.notes ?? []));
  if (suite_test?.regressed) notes.push("Taken together, the scenarios did worse than their baselines predict.");
  if (
    run.mode === "check" &&
    cases.some(({ regressed, run: { baseline } }) => regressed && baseline && !baseline.noise)
  ) {
    notes.push(
      "Against a baseline of one run, any worse run is a regression. Record the noise too: --record --runs 5.",
    );
  }
  return [...new Set(notes)];
}
