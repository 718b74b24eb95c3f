import type { ComponentChildren, VNode } from "preact";
import type { PageCase } from "../view-types.js";
import { go, hrefTo, TOP } from "./address.js";
import { Assertions, isSteady } from "./assertions.js";
import { Tiles } from "./charts.js";
import { Chat } from "./chat.js";
import { useReport } from "./context.js";
import { Consequences } from "./groups.js";
import { showStep } from "./keys.js";
import { Change } from "./lines.js";
import { Commands, counted, Fold, NoticeBox, Notices, Prose, Section, Some } from "./parts.js";
import { isTelling, pairsOf, type Shown } from "./sides.js";
import { Trace } from "./trace.js";
import { OtherVariants } from "./variants.js";
import { Waterfall } from "./waterfall.js";

const TRIAL_MARKS = { pass: ["good", "✓"], fail: ["bad", "✕"], unscored: ["fault", "?"] };
const FIRST_EFFECTS = 6;

export function CasePage({ item }: { item: PageCase }): VNode {
  const { page, slots, address, finder } = useReport();
  const named = item.trials.find(({ number }) => String(number) === address.trial);
  const usual = item.trials[item.shown];
  const trial = named ?? [...(usual ? [usual] : []), ...item.trials].find((one) => finder.inTrial(one)) ?? usual;
  return (
    <>
      <div>
        <div class="inline">
          <h2>
            <span class="muted">{item.suite} / </span>
            {item.name}
          </h2>
          <span class={`badge ${page.outcomes[item.outcome]?.tone}`}>{item.outcome}</span>
          <code class="muted grows">{item.file}</code>
          {slots.case?.(item)}
        </div>
        <p>
          <Prose text={item.summary} />
        </p>
      </div>
      {address.trial && !named && (
        <NoticeBox
          tone="warn"
          title="No such trial"
          text={`This case has ${counted(item.trials.length, "trial")}, and no trial ${address.trial}.`}
        />
      )}
      <OtherVariants item={item} />
      <Notices notices={item.notices} />
      {item.trials.length > 1 && (
        <Section title="Trials" note={item.repeats}>
          <div class="inline trials">
            {item.trials.map(({ status, number }) => (
              <button
                type="button"
                class={`chip ${TRIAL_MARKS[status][0]}`}
                aria-label={`Trial ${number}: ${status}`}
                aria-pressed={number === trial?.number}
                onClick={() => go({ ...TOP, trial: String(number) })}
              >
                {TRIAL_MARKS[status][1]} {number}
              </button>
            ))}
          </div>
        </Section>
      )}
      {trial && <TrialPage item={item} trial={trial} />}
      <Commands commands={item.commands} />
    </>
  );
}

/** What went wrong comes first, then the diff, and then the figures and all that held. */
function TrialPage(shown: Shown): VNode {
  const { page, finder } = useReport();
  const { trial } = shown;
  const logs = page.texts[trial.logs];
  const assertions = <Assertions assertions={trial.assertions} />;
  const allHold = trial.assertions.every(isSteady);
  return (
    <>
      <Notices notices={trial.notices} />
      {trial.miss && (
        <div class="card">
          <Change {...trial.miss} />
        </div>
      )}
      {!allHold && assertions}
      <Effects {...shown} />
      <Tabs {...shown} />
      <Tiles metrics={trial.metrics} />
      {allHold && assertions}
      {logs && (
        <Fold
          id="logs"
          class="logs"
          summary="What the agent printed"
          isOpen={trial.status !== "pass" || finder.inText(trial.logs)}
        >
          {() => <pre>{logs}</pre>}
        </Fold>
      )}
    </>
  );
}

/** The review speaks of the shown trial. Another trial, or one that it has no words for, names its first divergence. */
function Effects(shown: Shown): VNode | null {
  const { item, trial } = shown;
  const effects = trial === item.trials[item.shown] ? item.effects.filter(({ text }) => text !== "") : [];
  const link = (step: number | undefined): ComponentChildren =>
    step && (
      <a class="small" href={hrefTo({ ...TOP, tab: undefined, step: String(step) })} onClick={() => showStep(step)}>
        Go to diff
      </a>
    );
  if (effects.length === 0 && !trial.divergence) return null;
  return (
    <div class="card rows effects">
      <Some id="effects" items={effects} first={FIRST_EFFECTS} noun="change">
        {({ tone, badge, ...finding }) => (
          <div class={`effect ${tone}`}>
            <span class="badge">{badge}</span>
            <div class="grows">
              <Prose text={finding.text} />
              <div class="finding">
                <Consequences {...finding} />
              </div>
            </div>
            {link(finding.step)}
          </div>
        )}
      </Some>
      {effects.length === 0 && (
        <div class="effect warn">
          <span class="badge">first divergence</span>
          <div class="grows">
            <Prose text={trial.divergence ?? ""} />
          </div>
          {link(pairsOf(shown).find(isTelling)?.number)}
        </div>
      )}
    </div>
  );
}

function Tabs(shown: Shown): VNode {
  const { slots, address } = useReport();
  const tabs = Object.entries<(item: PageCase) => ComponentChildren>({
    [shown.item.baseline ? "Diff" : "Trace"]: () => <Trace {...shown} />,
    Chat: () => <Chat {...shown} />,
    Waterfall: () => <Waterfall {...shown} />,
    ...slots.tabs,
  });
  const chosen = Math.max(
    0,
    tabs.findIndex(([title]) => title.toLowerCase() === address.tab),
  );
  return (
    <section class="stack tight">
      <div class="tabs">
        {tabs.map(([title], at) => (
          <a
            href={hrefTo({ ...TOP, tab: at === 0 ? undefined : title.toLowerCase() })}
            aria-current={at === chosen ? "true" : undefined}
          >
            {title}
          </a>
        ))}
      </div>
      <div key={shown.trial.number}>{tabs[chosen]?.[1](shown.item)}</div>
    </section>
  );
}
