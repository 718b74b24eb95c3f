import type { VNode } from "preact";
import type { TrialView } from "../view-types.js";
import { useReport } from "./context.js";
import { Gap, useOpen } from "./parts.js";

type Assertion = TrialView["assertions"][number];

/** More assertions than this that held and still hold are folded away. */
const MOST_STEADY = 3;

export function isSteady({ was, now }: Assertion): boolean {
  return now.tone === "good" && (was.tone === "good" || was.tone === "plain");
}

export function Assertions({ assertions }: { assertions: readonly Assertion[] }): VNode | null {
  const { finder } = useReport();
  const steady = assertions.filter(isSteady);
  const isFound = steady.some(({ name, reason }) => finder.in(name, reason));
  const [isOpen, open] = useOpen("assertions", isFound || steady.length <= MOST_STEADY);
  if (assertions.length === 0) return null;
  return (
    <div class="card">
      <table class="assertions">
        <thead>
          <tr>
            {["Was", "Now", "Assertion", "Reason"].map((title) => (
              <th>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...assertions.filter((one) => !isSteady(one)), ...(isOpen ? steady : [])].map(
            ({ was, now, name, reason }) => (
              <tr>
                {[was, now].map(({ tone, text }) => (
                  <td>
                    <span class={`badge ${tone}`}>{text}</span>
                  </td>
                ))}
                <td>
                  <code>{name}</code>
                </td>
                <td class="muted">{reason}</td>
              </tr>
            ),
          )}
        </tbody>
      </table>
      {!isOpen && <Gap onClick={open}>Show {steady.length} assertions that hold</Gap>}
    </div>
  );
}
