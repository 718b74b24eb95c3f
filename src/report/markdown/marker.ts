/** The first line of a Markdown report, by which its comment is found again. A key keeps several jobs' comments apart. */
export function commentMarker(key = ""): string {
  return key === "" ? "<!-- agentprdiff -->" : `<!-- agentprdiff ${encodeURIComponent(key).replaceAll("-", "%2D")} -->`;
}
