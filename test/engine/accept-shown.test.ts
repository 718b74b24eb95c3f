import { expect, test } from "vitest";
import { acceptShown } from "../../src/engine/accept/accept-shown.js";
import { madeUpConversations, pullRequestInProcess, REBOOKED_UNLIKE } from "../support/pull-request.js";

test("accepting a shown case accepts its changed write, and touches no other case", async () => {
  const pr = await pullRequestInProcess(madeUpConversations(3), { rebooked: REBOOKED_UNLIKE });
  const { run } = await pr.check();
  const before = pr.baselines();
  const options = { root: pr.root, reason: "Boards first" };

  await expect(acceptShown(run, ["airline/task-06-trial-0", "airline/task"], options)).rejects.toThrow(
    "saved no trace of airline/task.",
  );
  expect(pr.baselines()).toEqual(before);

  const { traces, changes } = await acceptShown(run, ["airline/task-06-trial-0"], options);
  expect([...traces.values()]).toEqual([{ name: "airline/task-06-trial-0", result: "updated" }]);
  expect(changes.flatMap((one) => one.blocking_changes)).toMatchObject([
    { text: 'update_reservation_flights: cabin "economy" → "business"', reason: "Boards first" },
  ]);
  const after = pr.baselines();
  expect(Object.keys(before).filter((file) => after[file] !== before[file])).toEqual([
    expect.stringContaining("task-06-trial-0"),
  ]);
});
