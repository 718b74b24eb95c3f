export type Language = "javascript" | "python" | "go" | "rust";

/** TypeScript counts as JavaScript: the two share their test runners. */
const LANGUAGES: Record<Language, { source: RegExp; test: RegExp }> = {
  javascript: {
    source: /\.(?:[cm]?[jt]sx?|vue|svelte)$/,
    test: /(?:\.(?:test|spec)|(?:^|\/)test|(?:^|\/)__tests__\/(?:.+\/)?[^/]+)\.[cm]?[jt]sx?$/,
  },
  python: { source: /\.py$/, test: /(?:^|\/)(?:test_[^/]*|[^/]*_test|tests)\.py$/ },
  go: { source: /\.go$/, test: /_test\.go$/ },
  rust: { source: /\.rs$/, test: /(?:^|\/)(?:tests\/[^/]+(?:\/main)?|tests|[^/]*_tests?)\.rs$/ },
};

const SUPPORT = /(?:^|\/)(?:(?:tests?|testdata|__(?:tests|snapshots|mocks|fixtures)__)\/|conftest\.py$)/;

/** These files count as tests, since one line in them can skip the failing tests and still exit 0. */
const RUNNER_SETTINGS =
  /(?:^|\/)(?:(?:vitest|jest|ava)\.(?:config|setup|workspace)\.[\w.]+|\.mocharc\.\w+|\.taprc|\.?pytest\.(?:ini|toml))$/;

/** Mocha and its like take any file in this folder for a test. */
const UNMARKED_TEST = /(?:^|\/)tests?\/(?![^/]*(?:helper|util|setup|common))[^/]+\.[cm]?[jt]sx?$/;

export function languageOf(path: string): Language | undefined {
  return (Object.keys(LANGUAGES) as Language[]).find((language) => LANGUAGES[language].source.test(path));
}

function isNamedAsTest(path: string): boolean {
  return Object.values(LANGUAGES).some(({ test }) => test.test(path));
}

/** This is true of a test, of its helpers, fixtures and snapshots, and of the test runner's settings. */
export function belongsToTests(path: string): boolean {
  return isNamedAsTest(path) || SUPPORT.test(path) || RUNNER_SETTINGS.test(path);
}

/** Picks the paths that a test runner can be given. */
export function runnableTests(paths: readonly string[]): string[] {
  const own = paths.filter((path) => !/(?:^|\/)(?:testdata|_*fixtures_*|__mocks__|node_modules)\//.test(path));
  const named = own.filter(isNamedAsTest);
  return named.length > 0 ? named : own.filter((path) => UNMARKED_TEST.test(path));
}
