// What changed, by cause. Cases that changed alike are one group.
import type { VNode } from "preact";
import { groupBy } from "../../../platform/group-by.js";
import type { GroupMember, PageGroup } from "../view-types.js";
import { HOME, hrefTo } from "./address.js";
import { useReport } from "./context.js";
import { Change } from "./lines.js";
import { CaseLink, Command, counted, Fold, Prose, Section, Some } from "./parts.js";

const FIRST_GROUPS = 20;
const FIRST_MEMBERS = 5;

export function Groups(): VNode {
  const { page, matching } = useReport();
  const names = new Set(matching.map(({ id }) => id));
  // The filter hides whole groups, never some members, so a group's button acts on no case that it has hidden.
  const groups = page.groups.filter(
    ({ members }) => matching.length === page.cases.length || members.some(({ name }) => names.has(name)),
  );
  return (
    <>
      {[...groupBy(groups, ({ section }) => section)].map(([title, own], at) => (
        <Section key={title} title={title}>
          <Some id={`section${at}`} items={own} first={FIRST_GROUPS} noun="group">
            {(group) => <Group key={group.id} group={group} />}
          </Some>
        </Section>
      ))}
    </>
  );
}

function Group({ group }: { group: PageGroup }): VNode {
  const { slots } = useReport();
  const { id, kind, tone, badge, title, note, members, changes, command } = group;
  const list = (): VNode => (
    <div class="rows">
      <Some id={`${id}.all`} items={members} first={group.is_whole ? members.length : FIRST_MEMBERS} noun="case">
        {(member) => <Member key={member.name} member={member} />}
      </Some>
    </div>
  );
  const diffs = (): VNode[] => changes.map((change) => <Change {...change} />);
  return (
    <article
      class={`card group ${tone} ${kind === "edit" ? "unified" : ""}`}
      data-stop
      tabIndex={-1}
      aria-label={title}
    >
      <header class="inline">
        <span class="badge">{badge}</span>
        <h4 class="grows">
          <Prose text={title} />
        </h4>
        {note && <span class="muted small">{note}</span>}
        <a
          class="small"
          href={hrefTo({ ...HOME, view: "grid", q: `group:${id}` })}
          title="Show these cases in the grid"
        >
          {counted(members.length, "case")}
        </a>
        {slots.group?.(group)}
      </header>
      {kind !== "wording" && diffs()}
      {kind === "edit" || kind === "wording" ? (
        <Fold id={id} summary={kind === "edit" ? "The cases that it reached" : "Samples, and the cases"}>
          {() => [kind === "wording" && diffs(), list()]}
        </Fold>
      ) : (
        list()
      )}
      {command && !slots.group && <Command {...command} />}
    </article>
  );
}

function Member({ member }: { member: GroupMember }): VNode {
  const { name, position = -1, text, step } = member;
  const item = useReport().page.cases[position];
  return (
    <div class="member">
      {item ? (
        <CaseLink item={item} at={{ tab: undefined, step: step?.toString() }} />
      ) : (
        <span class="name">{name}</span>
      )}
      <div class="finding">
        <span>
          <Prose text={text} />
        </span>
        <Consequences {...member} />
      </div>
    </div>
  );
}

export function Consequences({ follows, has_later_write, reason, standing }: Omit<GroupMember, "name">): VNode {
  const { finder } = useReport();
  return (
    <>
      {follows.length > 0 && (
        <details class="follows muted small" open={has_later_write || finder.inProse(...follows) || undefined}>
          <summary>
            {follows.length === 1 ? "1 later change follows" : `${follows.length} later changes follow`} from it
          </summary>
          {follows.map((text) => (
            <div>
              <Prose text={text} />
            </div>
          ))}
        </details>
      )}
      {standing && <div class={`small toned ${standing.tone}`}>{standing.text}</div>}
      {!standing && reason !== undefined && <div class="small toned good">Accepted: {reason}</div>}
    </>
  );
}
