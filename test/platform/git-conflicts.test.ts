import { expect, test } from "vitest";
import { splitConflict } from "../../src/platform/git/conflicts.js";
import { seededRandom } from "../../src/stats/index.js";

test("any text with conflicts, in any style and with any line ends, splits into its two sides", () => {
  const random = seededRandom(1);
  const below = (count) => Math.floor(random() * count);
  for (let round = 0; round < 200; round++) {
    const [end, size] = [below(2) ? "\n" : "\r\n", 7 + below(3)];
    const lines = () => Array.from({ length: below(3) }, () => `  "${"<=|>"[below(4)].repeat(7)}",${end}`).join("");
    const marker = (sign, label) => sign.repeat(size) + label + end;
    let [text, ours, theirs] = ["", "", ""];
    for (let hunk = below(4); hunk > 0; hunk--) {
      const [same, left, right] = [lines(), lines(), lines()];
      const base = below(2) ? marker("|", " base") + lines() : "";
      text += same + marker("<", " HEAD") + left + base + marker("=", "") + right + marker(">", " 1a2b (Edit)");
      [ours, theirs] = [ours + same + left, theirs + same + right];
    }
    expect(splitConflict(text)).toEqual([ours, theirs]);
  }
});
