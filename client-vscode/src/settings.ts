import { homedir } from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import { findOnPath, isProgram } from "./programs";

export const SECTION = "candle-ls";

export function serverSettings() {
  const settings = vscode.workspace.getConfiguration(SECTION);
  return {
    hints: settings.get("hints"),
    codeLens: settings.get("codeLens"),
    network: vscode.workspace.isTrusted && settings.get("network"),
  };
}

/** Even the user's own value is ignored in an untrusted workspace, since it may point into the workspace. */
export function pathSetting(name: "serverPath" | "pythonPath"): string | undefined {
  const value = vscode.workspace.getConfiguration(SECTION).get<string>(name);
  if (!value || !vscode.workspace.isTrusted) {
    return undefined;
  }
  const base = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  const file = path.resolve(
    base,
    value.replace(/^~(?=[\\/])/, homedir).replace("${workspaceFolder}", () => base),
  );
  const isBareName = path.basename(value) === value;
  return isBareName && !isProgram(file) ? (findOnPath(value) ?? file) : file;
}
