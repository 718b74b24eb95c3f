import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hrefTo, TOP } from "../../../report/html/client/address.js";
import { counted, NoticeBox, Prose, Section } from "../../../report/html/client/parts.js";
import type { PageCase } from "../../../report/html/view-types.js";
import type { CaseHistory, HistoryCommit } from "../api-types.js";
import { runLabel } from "./places.js";
import { pathOf, sentence, useLoaded } from "./requests.js";

/** These changes keep the case, and leave its history for its trace. */
const SAME_CASE = { ...TOP, tab: undefined, trial: undefined, run: undefined, from: undefined, to: undefined };

export function History({ item }: { item: PageCase }): VNode {
  const [round, setRound] = useState(0);
  const path = pathOf("history", { suite_name: item.suite, case_name: item.name });
  const { value, error } = useLoaded<CaseHistory>(path, String(round));
  useEffect(() => {
    if (value?.unread) setRound((count) => count + 1);
  }, [value]);
  if (error) return <NoticeBox tone="fault" title="No history" text={error} />;
  if (!value) return <p class="muted">Loading…</p>;
  return (
    <div class="stack">
      <Section title="Commits that changed its baseline" note={value.note && sentence(value.note)}>
        {value.commits.length > 0 && <div class="card entries">{value.commits.map(CommitEntry)}</div>}
      </Section>
      <Section title="Saved runs" note={value.unread > 0 && `Reading ${counted(value.unread, "older run")}…`}>
        <div class="card entries">
          {value.runs.map(({ id, outcome, tone, summary }) => (
            <div class="entry-row" key={id}>
              <a href={hrefTo({ ...SAME_CASE, run: id })}>{runLabel(id)}</a>
              <div>
                <span class={`badge ${tone}`}>{outcome}</span> <Prose text={summary} />
              </div>
            </div>
          ))}
        </div>
      </Section>
    </div>
  );
}

function CommitEntry({ hash, parent, date, author, subject, change, reason, figures }: HistoryCommit): VNode {
  const title = `${hash.slice(0, 8)} · ${date.slice(0, 10)}`;
  return (
    <div class="entry-row" key={hash}>
      {parent ? <a href={hrefTo({ ...SAME_CASE, from: parent, to: hash })}>{title}</a> : <span>{title}</span>}
      <div>
        <strong>{subject}</strong> <span class="muted small">{[author, figures].filter(Boolean).join(" · ")}</span>
        <div>
          <Prose text={change} />
        </div>
        {reason !== undefined && <div class="small toned good">Accepted: {reason}</div>}
      </div>
    </div>
  );
}
