import path from "node:path";
import * as vscode from "vscode";
import { isRust, openAt } from "./models";
import { findKeyRequest, type KeyLine } from "./protocol";
import type { Server } from "./server";
import { messageOf, withoutIcons, withoutLinks } from "./text";

/** VS Code's own symbol search sends only the first word, so it cannot take a pasted error message. */
export async function findKey(server: Server): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const textDocument = isRust(editor) ? { uri: editor.document.uri.toString() } : undefined;
  const query = await vscode.window.showInputBox({
    title: "Find Key",
    placeHolder: "A tensor's key, or candle's error message",
  });
  if (!query) {
    return;
  }
  const options = { location: vscode.ProgressLocation.Notification, title: "Finding the line", cancellable: true };
  const found = await vscode.window.withProgress(options, async (_, token) => {
    try {
      return await (await server.ready()).sendRequest(findKeyRequest, { query, textDocument }, token);
    } catch (error) {
      if (!token.isCancellationRequested) {
        void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
      }
      return undefined;
    }
  });
  if (found?.length === 0) {
    void vscode.window.showInformationMessage("No model in this workspace asks for that key, or can give that error.");
  } else if (found) {
    const chosen = found.length === 1 ? found[0] : await choose(found);
    if (chosen) {
      await openAt(chosen.location, { preserveFocus: false });
    }
  }
}

async function choose(lines: KeyLine[]): Promise<KeyLine | undefined> {
  const items = lines.map((line) => {
    const file = vscode.workspace.asRelativePath(vscode.Uri.parse(line.location.uri));
    return {
      label: withoutIcons(line.entry),
      description: withoutIcons(`${path.basename(file)}:${String(line.location.range.start.line + 1)}`),
      detail: withoutIcons(`${line.key} · ${path.dirname(file)}`),
      line,
    };
  });
  const options = { title: "Find Key", placeHolder: "Which line?", matchOnDescription: true, matchOnDetail: true };
  return (await vscode.window.showQuickPick(items, options))?.line;
}
