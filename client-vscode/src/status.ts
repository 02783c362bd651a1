import * as vscode from "vscode";
import { isRust } from "./models";
import type { Model } from "./protocol";
import type { Server } from "./server";
import { withoutIcons } from "./text";
import { describe } from "./tree";

export function updateStatus(item: vscode.StatusBarItem, server: Server, models: Model[]): void {
  if (!isRust(vscode.window.activeTextEditor) || (!server.problem && models.length === 0)) {
    item.hide();
    return;
  }
  const checkpoints = models.flatMap((model) => model.checkpoint ?? []);
  const shown = checkpoints.find((checkpoint) => !checkpoint.ok) ?? checkpoints[0];
  if (server.problem) {
    const canInstall = server.problem === "not installed";
    item.text = `$(error) candle-ls: ${server.problem}`;
    item.tooltip = canInstall ? "Install the server" : "Show the log";
    item.command = canInstall ? "candle-ls.install" : "candle-ls.showLog";
  } else {
    const icon = shown?.ok === false ? "$(warning)" : "$(database)";
    item.text = `${icon} ${shown ? withoutIcons(`${shown.name}: ${shown.summary}`) : "No checkpoint"}`;
    item.tooltip = [...models.map(describe), "Click to pick a checkpoint."].join("\n\n");
    item.command = "candle-ls.pickCheckpoint";
  }
  item.show();
}
