import { type CaseName, fullName } from "../core/baseline.js";
import type { Run } from "../core/run.js";
import { groupBy } from "../platform/group-by.js";
import { plural } from "../platform/text.js";

const MOST_LISTED = 10;

/** Says what was renamed. The cases of a renamed suite are named once, as that suite. */
export function renameNotes({ cases, mode, settings }: Run): string[] {
  const renamed = cases.flatMap((to) => (to.renamed_from ? [{ from: to.renamed_from, to }] : []));
  if (renamed.length === 0) return [];
  const describe = ({ from, to }: { from: CaseName; to: CaseName }): string =>
    from.case_name === to.case_name ? `${from.suite_name} → ${to.suite_name}` : `${fullName(from)} → ${fullName(to)}`;
  const renames = [...groupBy(renamed, describe)].map(([text, [{ from, to }, ...more]]) =>
    from.case_name === to.case_name ? `${text} (${plural(more.length + 1, "case")})` : text,
  );
  const rest = renames.length > MOST_LISTED ? `, and ${renames.length - MOST_LISTED} more` : "";
  const advice =
    mode !== "record" && !settings.base
      ? " 'record --missing --replay-or-live' moves the files, with no model call and no write."
      : "";
  const unrun = cases.filter(({ written, trials }) => written === "moved" && trials.length === 0).length;
  return [
    `Renamed: ${renames.slice(0, MOST_LISTED).join(", ")}${rest}.${advice}`,
    ...(unrun > 0 ? [`${plural(unrun, "case")} moved without being run. If the agent changed too, record again.`] : []),
  ];
}
