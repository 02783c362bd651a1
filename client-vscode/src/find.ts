import * as vscode from "vscode";
import { WorkspaceSymbolRequest } from "vscode-languageclient/node";
import type { Server } from "./server";
import { withoutIcons } from "./text";

/** VS Code's own symbol search sends only the first word, so it cannot take a pasted error message. */
export async function findKey({ client }: Server): Promise<void> {
  if (!client) {
    void vscode.window.showInformationMessage("The candle-ls server is not running.");
    return;
  }
  const query = await vscode.window.showInputBox({
    title: "Find Key",
    placeHolder: "A tensor's key, or candle's error message",
  });
  if (!query) {
    return;
  }
  const found = await client.protocol2CodeConverter.asSymbolInformations(
    (await client.sendRequest(WorkspaceSymbolRequest.type, { query })) ?? [],
  );
  if (found.length === 0) {
    void vscode.window.showInformationMessage("No model in this workspace asks for that key.");
    return;
  }
  const items = found.map(({ name, containerName, location }) => ({
    label: withoutIcons(name),
    description: withoutIcons(`${containerName} · ${vscode.workspace.asRelativePath(location.uri)}`),
    location,
  }));
  const chosen = items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { matchOnDescription: true });
  if (chosen) {
    const { uri, range } = chosen.location;
    await vscode.window.showTextDocument(uri, { selection: new vscode.Range(range.start, range.start) });
  }
}
