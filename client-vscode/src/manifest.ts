// The server reads Cargo.toml from disk: its edits fit only the saved text, and do nothing until they are saved.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import type { WorkspaceEdit } from "vscode-languageclient/node";
import type { Server } from "./server";
import { messageOf, withoutLinks } from "./text";

/** Applies and saves an edit from the server, and returns the manifest. `hash` is of the text that it was made for. */
export async function writeManifest(server: Server, fromServer: WorkspaceEdit, hash?: string): Promise<vscode.Uri> {
  const edit = await (await server.ready()).protocol2CodeConverter.asWorkspaceEdit(fromServer);
  const manifest = edit.entries()[0]?.[0];
  const document = manifest && (await vscode.workspace.openTextDocument(manifest));
  if (document?.isDirty) {
    throw new Error("Cargo.toml has unsaved changes. Save it, and try again.");
  }
  // Nothing is awaited between the two checks and the edit, so no other fix can come between them.
  if (document && hash && createHash("sha256").update(readFileSync(document.uri.fsPath)).digest("hex") !== hash) {
    throw new Error("Cargo.toml has changed since this fix was offered. Ask for the fix again.");
  }
  if (!document || !(await vscode.workspace.applyEdit(edit))) {
    throw new Error("Cargo.toml could not be changed.");
  }
  await document.save();
  return document.uri;
}

/** What a quick fix of the settings runs. */
export async function editManifest(server: Server, edit: WorkspaceEdit, hash: string): Promise<void> {
  try {
    await writeManifest(server, edit, hash);
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
  }
}
