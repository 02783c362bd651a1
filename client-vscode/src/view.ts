// The title of the Tensors view, and what it says when it has no rows.

import path from "node:path";
import * as vscode from "vscode";
import type { CurrentModels } from "./models";
import type { Server } from "./server";
import type { Row } from "./tree";

const COMMON_NAMES = ["lib.rs", "main.rs", "mod.rs"];

export async function updateView(view: vscode.TreeView<Row>, server: Server, current: CurrentModels): Promise<void> {
  view.title = current.file ? shortName(current.file.fsPath) : "Tensors";
  // package.json has a text for each value.
  await vscode.commands.executeCommand("setContext", "candle-ls.emptyView", whyEmpty(server, current));
}

/** With the folder that tells one `lib.rs` from another. */
function shortName(file: string): string {
  const name = path.basename(file);
  if (!COMMON_NAMES.includes(name)) {
    return name;
  }
  const parts = file.split(path.sep);
  return parts.slice(parts.at(-2) === "src" ? -3 : -2).join("/");
}

function whyEmpty(server: Server, current: CurrentModels): string {
  if (server.problem) {
    return server.problem === "stopped" ? "stopped" : "notInstalled";
  }
  if (!server.client) {
    return "starting";
  }
  if (!current.file) {
    return "noFile";
  }
  return current.isDeleted ? "deleted" : "noModel";
}
