/** What git sets for its hooks to say which repository is meant. Inherited, they would redirect our own calls. */
const REPOSITORY_VARIABLES = new Set([
  ...["GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"],
  ...["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"],
  ...["GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"],
  ...["GIT_CONFIG", "GIT_INTERNAL_SUPER_PREFIX"],
]);

/** `ls-tree` refuses to run under the first two. Traces go to stderr, where they would read as a failure. */
const DISTURBING_VARIABLE = /^GIT_(?:(?:ICASE|GLOB)_PATHSPECS$|TRACE)/;

/** The environment for every git call: ours, without what would point git at another repository, or disturb it. */
export function gitEnvironment(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).filter((entry): entry is [string, string] => {
      const name = entry[0].toUpperCase();
      return entry[1] !== undefined && !REPOSITORY_VARIABLES.has(name) && !DISTURBING_VARIABLE.test(name);
    }),
  );
}
