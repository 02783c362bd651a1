import * as vscode from "vscode";
import { isRust } from "./models";
import type { Model } from "./protocol";
import type { Server } from "./server";
import { withoutIcons } from "./text";
import { describe } from "./tree";
import { lookOf, worstOf } from "./verdict";

const MOST_SHOWN = 80; // a verdict may hold a long condition, which the tooltip has in full

export function updateStatus(item: vscode.StatusBarItem, server: Server, models: Model[]): void {
  if (!isRust(vscode.window.activeTextEditor) || (!server.problem && models.length === 0)) {
    item.hide();
    return;
  }
  item.backgroundColor = undefined;
  if (server.problem) {
    const canInstall = server.problem === "not installed";
    item.text = `$(error) candle-ls: ${server.problem}`;
    item.tooltip = canInstall ? "Install the server" : "Show the log";
    item.command = canInstall ? "candle-ls.install" : "candle-ls.showLog";
  } else {
    showCheckpoints(item, models);
    item.tooltip = [...models.map(describe), "Click to pick a checkpoint."].join("\n\n");
    item.command = "candle-ls.pickCheckpoint";
  }
  item.show();
}

function showCheckpoints(item: vscode.StatusBarItem, models: Model[]): void {
  const checkpoints = models.flatMap((model) => model.checkpoint ?? []);
  const shown = worstOf(checkpoints);
  if (!shown) {
    item.text = "$(database) No checkpoint";
    return;
  }
  const { icon, background } = lookOf(shown);
  const others = checkpoints.length > 1 ? ` (and ${String(checkpoints.length - 1)} more)` : "";
  const summary = shown.summary.length > MOST_SHOWN ? `${shown.summary.slice(0, MOST_SHOWN)}…` : shown.summary;
  item.text = `$(${icon}) ${withoutIcons(`${shown.name}: ${summary}`)}${others}`;
  item.backgroundColor = background && new vscode.ThemeColor(background);
}
