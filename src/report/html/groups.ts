// Turns the review's lists into groups of one shape, which the overview draws and each case's page points back to.
import type { ActionGroup, Edit, FailureGroup, ProblemGroup, Review } from "../../compare/review/types.js";
import { OTHER_WRITE } from "../case-view.js";
import type { CheckView } from "../check-view.js";
import { outline } from "../outline.js";
import type { Standing } from "../review-entries.js";
import { acceptCommand } from "./case-commands.js";
import type { GroupMember, PageCase, PageGroup, RowView } from "./view-types.js";

type Member = Omit<GroupMember, "follows"> & { follows?: string[]; label?: string };
type Draft = Omit<PageGroup, "members" | "changes"> & Partial<Pick<PageGroup, "changes">> & { members: Member[] };

const named = (name: string): Member => ({ name, text: "" });

function failureGroup({ id, name, known, warning, flaky, cases }: FailureGroup): Draft {
  return {
    id,
    kind: "failure",
    section: flaky ? "Flaky assertions" : "Failed assertions",
    tone: known || warning || flaky ? "warn" : "bad",
    badge: flaky ? "flaky" : warning ? "warns" : "fails",
    title: name,
    note: known ? "it failed before too" : undefined,
    members: cases.map(({ name, message, reason }) => ({ name, text: message, reason })),
  };
}

function problemGroup({ id, kind, title, cases, diff }: ProblemGroup): Draft {
  return {
    id,
    kind: "problem",
    section: "No result",
    tone: ["crash", "miss", "held"].includes(kind) ? "bad" : "fault",
    badge: kind,
    title,
    changes: diff && [{ label: kind === "held" ? "what would have been sent" : "request: recorded, and now", diff }],
    members: cases.map(({ name, message }) => ({ name, text: title.endsWith(message) ? "" : message })),
  };
}

function actionGroup(group: ActionGroup, standing: Standing): Draft {
  const { id, kind, title, uniform, within_noise, reason, cases } = group;
  const blocks = cases.some(({ name }) => standing(name, group)?.tone === "bad");
  const open = within_noise ? "plain" : kind === "write" ? "warn" : "info";
  return {
    id,
    kind: "action",
    section: "Changed actions",
    tone: blocks ? "bad" : reason === undefined ? open : "good",
    is_whole: kind === "write" && !uniform,
    badge: kind,
    title,
    note: within_noise ? "within the recorded noise" : undefined,
    members: cases.map(({ name, label, text, follows, reason }) => ({
      name,
      label,
      text: uniform ? label : `${label}: ${text}`,
      follows: follows.map((later) => `${later.label}: ${later.text}`),
      ...(follows.some(({ written }) => written) && { has_later_write: true }),
      reason,
      standing: standing(name, group),
    })),
  };
}

function editGroup({ id, kind, label, title, diff, cases }: Edit): Draft {
  const changes = diff && [{ label: "", diff }];
  const members = cases.map((name) => ({ ...named(name), label }));
  return { id, kind: "edit", section: "Edits", tone: "info", badge: kind, title, changes, members };
}

function otherGroups({ wording, cases }: Review): Draft[] {
  const whole = (kind: "added" | "removed", title: string): Draft => ({
    id: kind,
    kind,
    section: "Other changes",
    tone: kind === "added" ? "info" : "warn",
    badge: kind,
    title,
    members: cases.flatMap(({ name, effect, reason }) => (effect === kind ? { ...named(name), reason } : [])),
  });
  const reworded: Draft = {
    id: "wording",
    kind: "wording",
    section: "Other changes",
    tone: "plain",
    badge: "wording",
    title: "The same actions, in other words",
    note: wording.within_noise > 0 ? `${wording.within_noise} varied when recorded too` : undefined,
    changes: wording.samples.map(({ name, label, diff }) => ({ label: `${name}: ${label}`, diff })),
    members: wording.cases.map(named),
  };
  return [whole("added", "Cases with no baseline"), whole("removed", "Cases that are gone"), reworded];
}

function isAt(row: RowView, label: string): boolean {
  return row.status !== "same" && (row.label.split(",")[0] === label || row.changes.some((one) => one.label === label));
}

/** Also notes in each of `cases` which groups it is in. */
export function pageGroups(check: CheckView, cases: readonly PageCase[]): PageGroup[] {
  const { review } = check;
  const { standing } = outline(check);
  const views = new Map(check.cases.map((one) => [one.name, one]));
  // A case is accepted whole, so a group's command must not take along a change that stands in another group.
  const effectsOf = new Map<string, number>();
  for (const group of [...review.failures, ...review.problems, ...review.actions])
    for (const { name } of group.cases) effectsOf.set(name, (effectsOf.get(name) ?? 0) + 1);
  const commandOf = ({ cases: members }: ActionGroup): PageGroup["command"] =>
    members.every(({ name }) => effectsOf.get(name) === 1)
      ? acceptCommand(
          members.flatMap(({ name }) => views.get(name) ?? []),
          check,
        )
      : undefined;
  const positions = new Map(cases.map(({ id }, position) => [id, position]));
  const drafts = [
    ...review.failures.filter(({ flaky }) => !flaky).map(failureGroup),
    ...review.problems.map(problemGroup),
    ...review.actions.map((group) => ({ ...actionGroup(group, standing), command: commandOf(group) })),
    ...review.edits.map(editGroup),
    ...review.failures.filter(({ flaky }) => flaky).map(failureGroup),
    ...otherGroups(review),
  ];
  const place = (group: Draft, { label, follows = [], ...member }: Member): GroupMember => {
    const position = positions.get(member.name);
    const item = cases[position ?? -1];
    const rows = item?.trials[item.shown]?.rows ?? [];
    const step = (label && rows.findIndex((row) => isAt(row, label)) + 1) || undefined;
    const { id, kind, tone, badge, note } = group;
    const title = note ? `${group.title}, ${note}` : group.title;
    // A case's page has its own notices and table of assertions.
    const isTold = kind === "action" || kind === "edit";
    const text = !isTold ? "" : member.text === "" || member.text === label ? title : `${title} (${member.text})`;
    item?.effects.push({
      group: id,
      tone,
      badge,
      text,
      step,
      follows,
      has_later_write: member.has_later_write,
      reason: member.reason,
      standing: member.standing,
    });
    // The case's list of changes now names that write.
    if (item) item.notices = item.notices.filter((notice) => notice.title !== OTHER_WRITE || notice.text !== text);
    return { position, step, follows, ...member };
  };
  return drafts
    .filter(({ members }) => members.length > 0)
    .map((group) => ({
      ...group,
      changes: group.changes ?? [],
      members: group.members.map((one) => place(group, one)),
    }));
}
