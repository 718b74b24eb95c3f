// The Claude Agent SDK tells the model about the session and the machine. No developer wrote that, and it differs in
// every run or checkout, so it is left out of what is stored and compared. The model still gets all of it.
import { isObject, type JsonObject } from "../../../platform/json.js";
import { objectOf, stringOf, without } from "../../../platform/json-fields.js";
import { mapTexts } from "../../../redact/volatile.js";

/** This line of the system prompt holds the program's version and a hash of the first message. */
const BILLING = /^x-anthropic-billing-header:.*\n*/;
const SESSION = /"session_id"|_session_[\da-f-]{36}$/;
const CONTEXT = "As you answer the user's questions, you can use the following context:";

const REWRITES: [RegExp, string][] = [
  [BILLING, ""],
  [/^((?: - )?(?:Platform|Shell|OS Version|Is a git repository|Is directory a git repo): ).*/gm, "$1…"],
  [
    /^(?:# gitStatus\n|gitStatus: )This is the git status.*?(?=^# |^Claude Code attached|^<\/system-reminder>|(?!.))/gms,
    "",
  ],
  [/^# userEmail\n.*\n/gm, ""],
  [new RegExp(`<system-reminder>\\n${CONTEXT}\\s*(?:Claude Code attached.*\\n)?</system-reminder>\\n*`), ""],
  [/(<usage><?(?:subagent|total)_tokens(?:: |>))\d+(.{0,100}?duration_ms(?:: |>))\d+/gs, "$1…$2…"],
  [/<total_tokens>\d+ tokens left/g, "<total_tokens>… tokens left"],
];

/** Returns any other request as it is. */
export function withoutSessionFacts(body: JsonObject): JsonObject {
  const metadata = objectOf(body.metadata);
  const [first] = Array.isArray(body.system) ? body.system : [];
  if (
    !SESSION.test(stringOf(metadata.user_id)) ||
    !/^x-anthropic-billing|^You are (a )?Claude/.test(stringOf(objectOf(first).text))
  )
    return body;
  const rewrite = (text: string): string => REWRITES.reduce((kept, [pattern, to]) => kept.replace(pattern, to), text);
  const [system, messages] = [mapTexts(body.system ?? [], rewrite), mapTexts(body.messages ?? [], rewrite)];
  const withoutEmpty = (blocks: JsonObject[string]): JsonObject[string] =>
    Array.isArray(blocks) ? blocks.filter((block) => !isObject(block) || block.text !== "") : blocks;
  const rest = without(metadata, "user_id");
  return {
    ...without(body, "metadata"),
    ...(Object.keys(rest).length > 0 && { metadata: rest }),
    system: withoutEmpty(system),
    messages: Array.isArray(messages)
      ? messages.map((message) => ({ ...objectOf(message), content: withoutEmpty(objectOf(message).content ?? "") }))
      : messages,
  };
}
