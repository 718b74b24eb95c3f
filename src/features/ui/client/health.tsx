import type { ComponentChildren, VNode } from "preact";
import type { CaseHealth, Health } from "../../../report/health-types.js";
import { hrefTo } from "../../../report/html/client/address.js";
import { counted, NoticeBox, Notices, Section } from "../../../report/html/client/parts.js";
import { CostBars, type Days, dollars, IntervalBar, PassBars, whole } from "./charts.js";
import { LATEST } from "./places.js";
import { useLoaded } from "./requests.js";

const TONES = { falling: "bad", rising: "good", steady: "plain" };
const NO_HISTORY = "Each live check of a committed tree adds a run. The history of CI has to be fetched first.";

/** It loads again when a run has been added, which `newest` stands for. */
export function HealthPage({ newest }: { newest: string | undefined }): VNode {
  const { value: health, error } = useLoaded<Health>("health", newest);
  if (error) return <NoticeBox tone="fault" title="Can't be shown" text={error} />;
  if (!health) return <p class="muted">Loading the suites…</p>;
  const { cases, rate, runs, points, findings, problems } = health;
  const [first, last] = [points[0]?.date, points.at(-1)?.date];
  const days = first && last ? { first, last } : undefined;
  const hasSuites = new Set(cases.map(({ suite_name }) => suite_name)).size > 1;
  const passed =
    rate.trials > 0 ? ` · ${whole(rate.passed / rate.trials)} of ${counted(rate.trials, "trial")} passed` : "";
  return (
    <section class="stack">
      <h1>{`${counted(cases.length, "case")}${passed} · ${counted(runs, "run")} in the history`}</h1>
      <Notices notices={[...problems.map((text) => ({ tone: "fault", title: "Error", text }) as const), ...findings]} />
      {days ? <SuiteCharts {...health} days={days} /> : <NoticeBox tone="plain" title="No history" text={NO_HISTORY} />}
      <Section title="Cases" note="Falling cases come first, and then those that fail most often.">
        <div class="card health-scrolls">
          <table class="health">
            <tr>
              <th>Case</th>
              <th colspan={2}>Pass rate and its 95% interval</th>
              <th>By day</th>
              <th>Trend</th>
              <th title="The chance that two trials disagree">Flaky</th>
              <th>A trial's cost</th>
              <th title="The chance that one check goes red">Caught if broken / halved</th>
            </tr>
            {cases.map((one) => (
              <CaseRow {...one} days={days} hasSuites={hasSuites} />
            ))}
          </table>
        </div>
      </Section>
    </section>
  );
}

function SuiteCharts({ points, days }: Health & { days: Days }): VNode {
  const priced = points.filter(({ cost_usd }) => cost_usd !== null);
  const most = Math.max(0, ...priced.map(({ cost_usd }) => cost_usd ?? 0));
  return (
    <div class="charts">
      <Chart title="Trials that passed, by day" top="100%" days={days}>
        <PassBars points={points} days={days} />
      </Chart>
      {most > 0 && (
        <Chart title="Mean cost of a trial, by day" top={dollars(most)} days={days}>
          <CostBars points={priced} days={days} most={most} />
        </Chart>
      )}
    </div>
  );
}

function Chart(props: { title: string; top: string; days: Days; children: ComponentChildren }): VNode {
  return (
    <Section title={props.title}>
      <div class="card padded chart small muted">
        <div class="scale">
          <span>{props.top}</span>
          <span>0</span>
        </div>
        {props.children}
        <div class="scale days">
          <span>{props.days.first}</span>
          <span>{props.days.last}</span>
        </div>
      </div>
    </Section>
  );
}

function CaseRow({ days, hasSuites, ...one }: CaseHealth & { days: Days | undefined; hasSuites: boolean }): VNode {
  const { suite_name, case_name, rate, trend, flakiness, cost_usd, caught, points } = one;
  return (
    <tr>
      <td>
        <a href={hrefTo({ ...LATEST, suite: suite_name, case: case_name })}>
          {hasSuites ? `${suite_name}/${case_name}` : case_name}
        </a>
      </td>
      <td>
        {whole(rate.passed / rate.trials)} <span class="muted small">{`${rate.passed}/${rate.trials}`}</span>
      </td>
      <td>
        <IntervalBar {...rate} />
      </td>
      <td>{days && <PassBars points={points} days={days} />}</td>
      <td>{trend && <span class={`badge ${TONES[trend.direction]}`}>{trend.direction}</span>}</td>
      <td>{flakiness === null ? "–" : whole(flakiness)}</td>
      <td>{cost_usd === null ? "–" : dollars(cost_usd)}</td>
      <td>{caught ? `${whole(caught.broken)} / ${whole(caught.halved)}` : "–"}</td>
    </tr>
  );
}
