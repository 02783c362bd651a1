import * as vscode from "vscode";
import type { Location, WorkspaceEdit } from "vscode-languageclient/node";
import { PrivateEnvironment } from "./environment";
import { findKey } from "./find";
import { editManifest } from "./manifest";
import { CurrentModels, openAt } from "./models";
import { pickCheckpoint, pickConfig, setValue, type Target } from "./pick";
import type { Node, ValueParams } from "./protocol";
import { Server } from "./server";
import { SECTION } from "./settings";
import { updateStatus } from "./status";
import { OPEN_ROW, type Row, TensorTree } from "./tree";
import { updateView } from "./view";

const VIEW = "candle-ls.tensors";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { commands, window, workspace } = vscode;
  const log = window.createOutputChannel("candle-ls", { log: true });
  const server = (running = new Server(new PrivateEnvironment(context, log), log));
  const current = new CurrentModels(server, log);
  const view = window.createTreeView(VIEW, { treeDataProvider: new TensorTree(current), showCollapseAll: true });
  const status = window.createStatusBarItem("checkpoint", vscode.StatusBarAlignment.Left);
  status.name = "candle-ls Checkpoint";

  // The view is left out of Rust projects that have no model, and does not come and go once it has appeared.
  const offerView = () => commands.executeCommand("setContext", "candle-ls.hasModels", true);

  context.subscriptions.push(
    log,
    view,
    status,
    current,
    server.onDidChange(() => current.refresh()),
    current.onDidChange(async () => {
      updateStatus(status, server, current.models);
      await updateView(view, server, current);
      if (current.models.length > 0) {
        await offerView();
      }
    }),
    window.onDidChangeActiveTextEditor(async (editor) => {
      updateStatus(status, server, current.models);
      await current.follow(editor);
    }),
    workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration(`${SECTION}.serverPath`)) {
        await server.restart();
      } else if (change.affectsConfiguration(SECTION)) {
        await server.sendSettings();
      }
    }),
    commands.registerCommand("candle-ls.restart", () => server.restart()),
    commands.registerCommand("candle-ls.install", () => server.install()),
    commands.registerCommand("candle-ls.showLog", () => {
      log.show();
    }),
    commands.registerCommand("candle-ls.pickCheckpoint", (target: Target) => pickCheckpoint(server, current, target)),
    commands.registerCommand("candle-ls.pickConfig", (target: Target) => pickConfig(server, current, target)),
    commands.registerCommand("candle-ls.setValue", (target: ValueParams) => setValue(server, target)),
    commands.registerCommand("candle-ls.editManifest", (edit: WorkspaceEdit, hash: string) =>
      editManifest(server, edit, hash),
    ),
    commands.registerCommand("candle-ls.findKey", () => findKey(server)),
    commands.registerCommand("candle-ls.copyKey", (row: Row<Node>) => vscode.env.clipboard.writeText(row.data.key)),
    commands.registerCommand("candle-ls.showTensors", async (uri?: string) => {
      if (uri) {
        await current.show(vscode.Uri.parse(uri));
      }
      await offerView();
      await commands.executeCommand(`${VIEW}.focus`);
    }),
    commands.registerCommand(OPEN_ROW, (location: Location) => openAt(location, { preserveFocus: true })),
  );

  void current.follow(window.activeTextEditor);
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
