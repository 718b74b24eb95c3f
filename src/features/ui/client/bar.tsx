import type { VNode } from "preact";
import { hrefTo, readAddress } from "../../../report/html/client/address.js";
import type { ListedRun, RunPage } from "../api-types.js";
import { STATES } from "./buttons.js";
import { HEALTH, LATEST, RUN_LIST, runLabel } from "./places.js";

/** `lost` says why the server's state can't be had. */
export function Bar({ runs, shown, lost }: { runs: ListedRun[]; shown?: RunPage; lost?: string }): VNode {
  const { list, run, from } = readAddress();
  const latest = runs.find(({ is_check }) => is_check);
  const isLatest = !list && !from && (run ?? latest?.id) === latest?.id;
  return (
    <nav class="host-bar inline" aria-label="Runs">
      <strong>agentprdiff</strong>
      <a href={hrefTo(LATEST)} aria-current={isLatest ? "page" : undefined}>
        Latest run{latest?.is_running && !isLatest && " (running)"}
      </a>
      <a href={hrefTo(RUN_LIST)} aria-current={list === RUN_LIST.list ? "page" : undefined}>
        Runs and comparisons
      </a>
      <a href={hrefTo(HEALTH)} aria-current={list === HEALTH.list ? "page" : undefined}>
        Health
      </a>
      <span class="muted grows">{shown && runLabel(shown.id)}</span>
      {shown && !shown.progress && (
        <span class="muted small host-keys">
          <kbd>a</kbd> accept <kbd>x</kbd> reject <kbd>r</kbd> rerun
        </span>
      )}
      <span class="inline" role="status">
        {lost ? <span class="toned bad">{lost}</span> : shown && <Tally {...shown} />}
      </span>
    </nav>
  );
}

function Tally({ progress, cases }: RunPage): VNode {
  if (progress) return <progress value={progress.done} max={progress.cases} aria-label="Cases that have run" />;
  return (
    <>
      {Object.entries(STATES).map(([state, { tone, label }]) => {
        const count = cases.filter((one) => one.state === state).length;
        return count > 0 && <span class={`badge ${tone}`}>{`${count} ${label}`}</span>;
      })}
    </>
  );
}
