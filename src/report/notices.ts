import { failsTrial, type Trial, trialStatus } from "../core/run.js";
import type { Tone } from "./document.js";

/** One thing that a report says about a run, a case or a trial, as plain text. */
export type Notice = { tone: Tone; title: string; text: string };

/** What a user can do about a write that was held back. */
export const WAYS_ON: Notice = {
  tone: "plain",
  title: "Ways on",
  text: "If it only reads, list its address in the suite's reads. To answer it without sending it, add it to network: { stubs }. To send it, run again with --allow-writes.",
};

/** A notice, or none if there is no text. */
export function optionalNotice(tone: Tone, title: string, text: string | false | null | undefined): Notice[] {
  return text ? [{ tone, title, text }] : [];
}

/** What ended a trial early. A fault or a miss is the cause of whatever the agent then threw. */
export function trialNotices({ fault, replay, trace }: Trial): Notice[] {
  if (fault) return optionalNotice("fault", "No verdict", fault.message);
  if (replay?.miss?.held) return [...optionalNotice("bad", "Not sent", replay.miss.summary), WAYS_ON];
  if (replay?.miss) return optionalNotice("bad", "Replay miss", replay.miss.summary);
  return [
    ...optionalNotice("bad", "The agent failed", trace.error),
    ...optionalNotice(
      "warn",
      "Incomplete",
      trace.coding?.incomplete && "the agent's event stream ended with no result",
    ),
  ];
}

/** Why a trial did not pass. The list is empty if it passed. */
export function trialReasons(trial: Trial): string[] {
  if (trialStatus(trial) === "pass") return [];
  const ending = trialNotices(trial).filter(({ tone }) => tone === "bad" || tone === "fault");
  if (ending.length > 0) return ending.map(({ text }) => text);
  const failed = trial.grades.filter(failsTrial);
  return failed.map(({ name, reason }) => (reason ? `${name}: ${reason}` : name));
}

/** Why a trial says nothing about the agent. */
export function whyUnscored({ fault, grades }: Trial): string | undefined {
  const broken = grades.find(({ status, warning }) => status === "error" && !warning);
  return fault?.message ?? (broken && `${broken.name}: ${broken.reason}`);
}
