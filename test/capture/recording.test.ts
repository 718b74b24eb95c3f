import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { instrumentTools } from "../../src/capture/instrument.js";
import { MaskWildcards } from "../../src/capture/mask-wildcards.js";
import { checkRecording, wouldReplay } from "../../src/capture/recording.js";
import { isHarnessError } from "../../src/platform/errors.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { ask, askingFor, clientOf, loop, replayTrial, runTrial, user } from "./trials.js";

const stays = (saved, fresh, masks = [], ignore = []) =>
  wouldReplay(saved.recording, fresh.recording, fresh.trace, masks, ignore);

describe("a saved recording", () => {
  const script = askingFor([{ name: "find", arguments: { id: "TKT-1" } }], "Found TKT-1");
  const recorder = async () => {
    const model = await startScriptedModel(script);
    return (text, { replay = false, stream, ...options } = {}) => {
      const tools = instrumentTools({ find: () => "open" }, { replay });
      return runTrial(() => loop(clientOf(model), [user(text)], tools, { stream }), options);
    };
  };

  test("stays when only ids and times differ, or what is ignored", async () => {
    const record = await recorder();
    const saved = await record("Hi");
    expect(stays(saved, await record("Hi"))).toBe(true);
    expect(stays(saved, await record("Ho"), [], ["llm_calls.input_messages.0"])).toBe(true);
  });

  test("goes when it is missing, or a prompt, the streaming or the replayed tools changed", async () => {
    const record = await recorder();
    const saved = await record("Hi");
    expect(stays({}, saved)).toBe(false);
    for (const fresh of [record("Ho"), record("Hi", { stream: true }), record("Hi", { replay: true })]) {
      expect(stays(saved, await fresh)).toBe(false);
    }
  });

  test("goes when it holds what a new mask removes, and stays after that", async () => {
    const record = await recorder();
    const masks = [{ field: "tool_calls.arguments", pattern: "TKT-\\d+" }];
    const masked = await record("Hi", { masks });
    expect(stays(await record("Hi"), masked, masks)).toBe(false);
    expect(stays(masked, await record("Hi", { masks }), masks)).toBe(true);
  });

  test("stays when only the last answer is worded in another way, and goes when a later request holds it", async () => {
    const model = await startScriptedModel(({ index }) => ({ text: `Wording ${index}` }));
    const agent = async () => ask(clientOf(model), `Shorten: ${await ask(clientOf(model), "Draft")}`);
    const draft = () => ask(clientOf(model), "Draft");
    expect(stays(await runTrial(draft), await runTrial(draft))).toBe(true);
    expect(stays(await runTrial(agent), await runTrial(agent))).toBe(false);
  });
});

test("a damaged recording is refused by its field, or replays with no crash of ours", async () => {
  const model = await startScriptedModel(askingFor([{ name: "now" }]));
  const tools = instrumentTools({ now: () => new Date(0) }, { replay: true });
  const agent = () => loop(clientOf(model), [user("Time?")], tools);
  const live = await runTrial(agent);
  expect(() => checkRecording({ ...live.recording, llm_calls: [{ format: "telex" }] })).toThrow(
    "llm_calls.0.format must be a wire format",
  );

  const pathsIn = (value, path) =>
    Object.entries(typeof value === "object" && value ? value : {}).flatMap(([key, item]) => [
      [...path, key],
      ...pathsIn(item, [...path, key]),
    ]);
  const damage = fc.tuple(fc.constantFrom(...pathsIn(live.recording, [])), fc.jsonValue({ maxDepth: 1 }));
  const property = fc.asyncProperty(damage, async ([path, value]) => {
    const recording = structuredClone(live.recording);
    path.slice(0, -1).reduce((holder, key) => holder[key], recording)[path.at(-1)] = value;
    try {
      checkRecording(recording);
    } catch (error) {
      return void expect(isHarnessError(error)).toBe(true);
    }
    expect(stays({ recording }, live)).toBeTypeOf("boolean");
    expect((await replayTrial(agent, { recording }, { keepRecording: false })).replay.live_calls).toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a gap takes any value of its mask, and nothing around it may differ", () => {
  const gaps = new MaskWildcards([{ field: "output", pattern: "\\d+" }], []);
  const part = fc.tuple(fc.stringMatching(/^[a-z .*$(]{1,8}$/), fc.nat());
  const property = fc.property(fc.array(part, { minLength: 1 }), fc.nat(), (parts, place) => {
    const recorded = parts.map(([text]) => `${text}<masked>`).join("");
    const live = parts.flat().join("");
    const at = place % (live.length + 1);
    expect(gaps.fits(recorded, live)).toBe(true);
    expect(gaps.fits(recorded, `${live.slice(0, at)}X${live.slice(at)}`)).toBe(false);
  });
  fc.assert(property, { seed: 1 });
});
