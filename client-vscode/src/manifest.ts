// The server reads Cargo.toml from disk, so an edit to it does nothing until it is saved.

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";

export const SAVE_MANIFEST = "candle-ls.saveManifest";

export function editedManifest(edit: vscode.WorkspaceEdit | undefined): vscode.Uri | undefined {
  return edit?.entries().find(([uri]) => uri.path.endsWith("/Cargo.toml"))?.[0];
}

export function hasUnsavedChanges(uri: vscode.Uri): boolean {
  return vscode.workspace.textDocuments.some((document) => document.isDirty && document.uri.fsPath === uri.fsPath);
}

export async function saveManifest(uri: vscode.Uri): Promise<void> {
  await (await vscode.workspace.openTextDocument(uri)).save();
}

export const saveManifestAfterFixes: Middleware["provideCodeActions"] = async (
  document,
  range,
  context,
  token,
  next,
) => {
  const actions = await next(document, range, context, token);
  for (const action of actions?.filter((action) => action instanceof vscode.CodeAction) ?? []) {
    const manifest = editedManifest(action.edit);
    if (manifest && hasUnsavedChanges(manifest)) {
      // The edit's positions are those of the text on disk.
      action.disabled = { reason: "Save Cargo.toml first." };
    } else if (manifest) {
      action.command = { title: "Save Cargo.toml", command: SAVE_MANIFEST, arguments: [manifest] };
    }
  }
  return actions;
};
