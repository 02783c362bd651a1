// How a bound checkpoint looks, in the tree and the status bar alike. Only `loads` is ever green.

import type { Checkpoint } from "./protocol";

interface Look {
  icon: string;
  color?: `${string}.${string}`;
  /** Of the status bar's item. */
  background?: `statusBarItem.${string}`;
}

export const GOOD = "testing.iconPassed";
export const BAD = "list.errorForeground";
const DOUBTFUL = "list.warningForeground";

/** The worst comes first. */
const LOOKS = {
  fails: { icon: "error", color: BAD, background: "statusBarItem.errorBackground" },
  unreadable: { icon: "warning", color: DOUBTFUL, background: "statusBarItem.warningBackground" },
  unverified: { icon: "question", color: DOUBTFUL, background: "statusBarItem.warningBackground" },
  fetching: { icon: "sync~spin" },
  loads: { icon: "pass", color: GOOD },
} satisfies Record<string, Look>;

export function lookOf({ state, verdict }: Checkpoint): Look {
  return LOOKS[state === "checked" ? (verdict ?? "unverified") : state];
}

export function worstOf(checkpoints: Checkpoint[]): Checkpoint | undefined {
  return Object.values(LOOKS).flatMap((look) => checkpoints.filter((checkpoint) => lookOf(checkpoint) === look))[0];
}
