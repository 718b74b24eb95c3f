import { displayPath } from "../../platform/paths.js";
import { initRoot } from "../../store/root.js";

/** Makes the root, and returns its path as messages show it. */
export function init(root: string): string {
  initRoot(root);
  return displayPath(root);
}
