// Puts the figures of `health` into the sentences that the terminal and `ui` show first.
import { fullName } from "../../core/baseline.js";
import { percent, plural } from "../../platform/text.js";
import type { CaseHealth, Health } from "../../report/health-types.js";
import { mean } from "../../stats/index.js";

type Figures = Omit<Health, "findings" | "problems">;
type Finding = Health["findings"][number];

const MOST_NAMES = 8;
/** A break that fewer checks than this would catch is a blind spot. */
const LEAST_CAUGHT = 0.8;

/** `gated` is the number of cases that the statistical gate judges. */
export function findingsOf(figures: Figures, gated: number): Finding[] {
  const { cases, uncalled_tools, without_assertions, without_baseline } = figures;
  const those = (test: (one: CaseHealth) => boolean): string[] => cases.filter(test).map(fullName);
  const falling = cases.flatMap(describeFall);
  const neverPassed = those(({ rate }) => rate.passed === 0);
  const unwatched = those(({ caught }) => caught !== null && caught.broken < LEAST_CAUGHT);
  return [
    ...listed("bad", "Falling", falling, "; "),
    ...listed("warn", "Never passed", neverPassed),
    ...listed("warn", "Could break unseen", unwatched),
    ...listed("warn", "No assertion", without_assertions),
    ...listed("warn", "No baseline", without_baseline),
    ...listed("warn", "Tools that no case calls", uncalled_tools ?? []),
    ...(cases.length > 0
      ? [{ tone: "plain", title: "What it detects", text: describePower(figures, gated) } as const]
      : []),
  ];
}

function listed(tone: Finding["tone"], title: string, names: readonly string[], between = ", "): Finding[] {
  if (names.length === 0) return [];
  const rest = names.length > MOST_NAMES ? `${between}and ${names.length - MOST_NAMES} more` : "";
  return [{ tone, title, text: `${names.slice(0, MOST_NAMES).join(between)}${rest}` }];
}

function describeFall(one: CaseHealth): string[] {
  const { direction, since, before = null, after = null, part } = one.trend ?? {};
  if (direction !== "falling") return [];
  return [`${fullName(one)}${part ? ` (${part})` : ""}, ${percent(before)} → ${percent(after)} since ${since}`];
}

function describePower({ cases, suite_loss, alpha }: Figures, gated: number): string {
  const chances = cases.flatMap(({ caught }) => caught ?? []);
  if (chances.length === 0) return "No case has passed yet, so none can get worse.";
  const [broken, halved] = (["broken", "halved"] as const).map((loss) =>
    percent(mean(chances.map((one) => one[loss]))),
  );
  const single = `One live check catches a case that breaks ${broken} of the time, and one that passes half as often ${halved}.`;
  if (gated === 0) return `${single} No case has enough trials for the gate, so chance failures go red too.`;
  const spread =
    suite_loss === null
      ? `${plural(gated, "gated case")} can't show a loss that is spread over them all`
      : `If every case lost ${percent(suite_loss)} of its pass rate, 4 checks in 5 would go red`;
  return `${single} ${spread} (alpha ${alpha}).`;
}
