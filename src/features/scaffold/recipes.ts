/** A recipe names its templates under templates/recipes/. Its agent is agents/<recipe>.ts. */
export interface Recipe {
  stubs: "tools" | "command" | "workspace";
  suite: "support" | "coding";
  /** This maps further files under suites/ to their templates. */
  extras?: Readonly<Record<string, string>>;
  packages: readonly string[];
  /** A live run reads its API key from this variable. */
  key?: string;
  replays: boolean;
  /** These lines are added to the suite's definition. */
  options?: string;
}

const ON_OPENAI = { stubs: "tools", suite: "support", key: "OPENAI_API_KEY", replays: true } as const;

const TABLE = {
  "sync-openai": { ...ON_OPENAI, packages: ["openai"] },
  "async-openai": { ...ON_OPENAI, packages: ["openai"] },
  stubbed: {
    stubs: "tools",
    suite: "support",
    packages: [],
    replays: false,
    options: "// Its model calls are recorded by hand, so there is nothing to replay.\nreplay: false,",
  },
  anthropic: { ...ON_OPENAI, packages: ["@anthropic-ai/sdk"], key: "ANTHROPIC_API_KEY" },
  "ai-sdk": { ...ON_OPENAI, packages: ["ai", "@ai-sdk/openai", "zod"] },
  command: { ...ON_OPENAI, stubs: "command", extras: { "_agent.py": "extras/agent.py" }, packages: [] },
  "coding-agent": {
    stubs: "workspace",
    suite: "coding",
    extras: { "_workspace/slug.mjs": "extras/slug.mjs", "_workspace/verify.mjs": "extras/verify.mjs" },
    packages: [],
    key: "ANTHROPIC_API_KEY",
    replays: true,
  },
} satisfies Record<string, Recipe>;

export type RecipeName = keyof typeof TABLE;
export const RECIPES: Readonly<Record<RecipeName, Recipe>> = TABLE;
export const RECIPE_NAMES = Object.keys(TABLE) as readonly RecipeName[];
