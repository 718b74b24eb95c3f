import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { go, hrefTo } from "../../../report/html/client/address.js";
import { Section } from "../../../report/html/client/parts.js";
import type { ListedRun, RunSummary } from "../api-types.js";
import { LATEST, runLabel } from "./places.js";
import { pathOf, useLoaded } from "./requests.js";

/** No ref or run can have this name. */
const A_REF = " ";

export function RunList({ runs }: { runs: ListedRun[] }): VNode {
  // A large run takes the server seconds to read, so a click must not have to wait behind the whole list.
  const [read, setRead] = useState<string[]>([]);
  const next = runs.find(({ id, is_running }) => !is_running && !read.includes(id))?.id;
  return (
    <>
      <Section
        title="Compare"
        note="A ref or the working tree stands for its baselines. main... is the merge base with main."
      >
        <CompareForm runs={runs.filter(({ is_check }) => is_check)} />
      </Section>
      <Section title="Saved runs" note={runs.length === 0 && "There are none yet."}>
        <div class="card entries">
          {runs.map((run) => (
            <RunEntry
              key={run.id}
              {...run}
              isDue={run.id === next || read.includes(run.id)}
              onRead={() => setRead((ids) => [...ids, run.id])}
            />
          ))}
        </div>
      </Section>
    </>
  );
}

function RunEntry({ id, is_check, is_running, isDue, onRead }: ListedRun & { isDue: boolean; onRead(): void }): VNode {
  const { value, error } = useLoaded<RunSummary>(isDue && !is_running ? pathOf("summary", { run: id }) : undefined);
  useEffect(() => {
    if (value || error) onRead();
  }, [value, error]);
  return (
    <div class="entry-row">
      <a href={is_check ? hrefTo({ ...LATEST, run: id }) : pathOf("report", { run: id })}>{runLabel(id)}</a>
      <div>
        {is_running && <span class="badge info">running</span>}
        {error && <span class="toned fault">{error}</span>}
        <span class={value?.tone === "plain" ? undefined : `toned ${value?.tone}`}>{value?.headline}</span>
        <div class="small muted">{value?.facts.join(" · ")}</div>
      </div>
    </div>
  );
}

function CompareForm({ runs }: { runs: ListedRun[] }): VNode {
  const compare = (event: SubmitEvent): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const side = (name: string): string => String(form.get(`${name}-ref`) ?? form.get(name)).trim();
    go({ ...LATEST, from: side("from"), to: side("to") });
  };
  return (
    <form class="card padded inline sides-form" onSubmit={compare}>
      <SideField name="from" label="From" runs={runs} first={A_REF} />
      <SideField name="to" label="To" runs={runs} first="." />
      <button type="submit" class="primary info">
        Compare
      </button>
    </form>
  );
}

function SideField({
  name,
  label,
  runs,
  first,
}: {
  name: string;
  label: string;
  runs: ListedRun[];
  first: string;
}): VNode {
  const [choice, setChoice] = useState(first);
  return (
    <span class="inline">
      <label for={name}>{label}</label>
      <select id={name} name={name} value={choice} onChange={(event) => setChoice(event.currentTarget.value)}>
        <option value={A_REF}>a git ref</option>
        <option value=".">the working tree</option>
        {runs.map(({ id }) => (
          <option value={id}>{runLabel(id)}</option>
        ))}
      </select>
      {choice === A_REF && (
        <input name={`${name}-ref`} aria-label={`${label} which ref`} defaultValue="HEAD" required size={14} />
      )}
    </span>
  );
}
