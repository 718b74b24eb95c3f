import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { useAddress } from "../../../report/html/client/address.js";
import { App } from "../../../report/html/client/app.js";
import type { Slots } from "../../../report/html/client/context.js";
import { NoticeBox } from "../../../report/html/client/parts.js";
import type { Page } from "../../../report/html/view-types.js";
import type { RunPage } from "../api-types.js";
import { Bar } from "./bar.js";
import { CaseButtons, GroupButtons, type Task } from "./buttons.js";
import { DecideDialog } from "./decide-dialog.js";
import { HealthPage } from "./health.js";
import { History } from "./history.js";
import { HEALTH } from "./places.js";
import { pathOf, useLoaded, usePolledState } from "./requests.js";
import { RerunDialog } from "./rerun-dialog.js";
import { RunList } from "./run-list.js";

const NO_RUN = "Run 'agentprdiff check' in a terminal, and it appears here as it goes.";

/** The report's app, with the run or the comparison that the address names. */
export function Served(): VNode {
  const address = useAddress();
  const [{ value: state, error: lost }, refresh] = usePolledState(address.run ?? "");
  const [task, setTask] = useState<Task>();
  const { from, to = ".", list } = address;
  const id = list || from ? undefined : (address.run ?? state?.runs.find(({ is_check }) => is_check)?.id);
  const run = useLoaded<RunPage>(state && id && pathOf("run", { run: id }), state?.revision);
  const comparison = useLoaded<Page>(state && from && pathOf("comparison", { from, to }), state?.revision);
  const page = run.value?.page ?? comparison.value;
  const cases = useMemo(() => new Map(run.value?.cases.map((one) => [one.name, one])), [run.value]);
  useEffect(() => {
    document.title = page ? `${page.headline} · agentprdiff` : "agentprdiff";
  }, [page]);

  const header = <Bar runs={state?.runs ?? []} shown={run.value} lost={lost} />;
  const shown = run.value && !run.value.progress ? { run: run.value, cases, start: setTask } : undefined;
  const slots: Slots = {
    header,
    group: (group) => shown && <GroupButtons {...shown} group={group} />,
    case: (item) => shown && <CaseButtons {...shown} name={item.id} />,
    tabs: { History: (item) => <History item={item} /> },
  };
  const withoutPage = (): VNode => {
    const error = run.error ?? comparison.error;
    if (state && list === HEALTH.list) return <HealthPage newest={state.runs.find((one) => !one.is_running)?.id} />;
    if (state && list) return <RunList runs={state.runs} />;
    if (error) return <NoticeBox tone="fault" title="Can't be shown" text={error} />;
    if (state && !id && !from) return <NoticeBox tone="plain" title="No run to review" text={NO_RUN} />;
    return <p class="muted">Loading…</p>;
  };
  const close = (): void => {
    setTask(undefined);
    refresh();
  };
  return (
    <>
      {page ? (
        <App page={page} slots={slots} />
      ) : (
        <div>
          <div class="host">{header}</div>
          <main class="document stack">{withoutPage()}</main>
        </div>
      )}
      {task?.action === "rerun" && <RerunDialog task={task} onClose={close} />}
      {task && task.action !== "rerun" && <DecideDialog task={task} onClose={close} />}
    </>
  );
}
