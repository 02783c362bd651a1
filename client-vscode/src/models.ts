import { existsSync } from "node:fs";
import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";
import { type Model, modelsRequest } from "./protocol";
import type { Server } from "./server";
import { messageOf } from "./text";

export function isRust(editor: vscode.TextEditor | undefined): editor is vscode.TextEditor {
  return editor?.document.languageId === "rust" && editor.document.uri.scheme === "file";
}

export async function openAt({ uri, range }: Location, options: { preserveFocus: boolean }): Promise<void> {
  const start = new vscode.Position(range.start.line, range.start.character);
  const selection = new vscode.Range(start, start);
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { ...options, selection });
}

/** The models of the Rust file that was last active. */
export class CurrentModels implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  file: vscode.Uri | undefined;
  /** VS Code keeps a deleted file open, and the server would go on answering from that text. */
  isDeleted = false;
  models: Model[] = [];
  private followed: vscode.Uri | undefined;
  private watcher: vscode.FileSystemWatcher | undefined;
  private request = new vscode.CancellationTokenSource();
  private latest = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async follow(editor: vscode.TextEditor | undefined): Promise<void> {
    if (isRust(editor)) {
      await this.show(editor.document.uri);
    }
  }

  async show(file: vscode.Uri): Promise<void> {
    if (file.toString() !== this.followed?.toString()) {
      this.followed = file;
      this.watch(file);
    }
    await this.refresh();
  }

  /** Resolves once the models are current, even if a later refresh takes this one's place. */
  async refresh(): Promise<void> {
    let awaited;
    this.latest = this.update();
    while (awaited !== this.latest) {
      awaited = this.latest;
      await awaited;
    }
  }

  dispose(): void {
    this.watcher?.dispose();
  }

  private watch(file: vscode.Uri): void {
    const refreshIfOurs = (uri: vscode.Uri) => (uri.fsPath === file.fsPath ? this.refresh() : undefined);
    this.watcher?.dispose();
    const pattern = new vscode.RelativePattern(vscode.Uri.joinPath(file, ".."), "*.rs");
    this.watcher = vscode.workspace.createFileSystemWatcher(pattern);
    this.watcher.onDidCreate(refreshIfOurs);
    this.watcher.onDidDelete(refreshIfOurs);
  }

  private async update(): Promise<void> {
    this.request.cancel();
    const { token } = (this.request = new vscode.CancellationTokenSource());
    const file = this.followed;
    const isDeleted = file !== undefined && !existsSync(file.fsPath);
    const models = file && !isDeleted ? await this.ask(file, token) : [];
    if (!token.isCancellationRequested) {
      this.file = file;
      this.isDeleted = isDeleted;
      this.models = models;
      this.changed.fire();
    }
  }

  private async ask(file: vscode.Uri, token: vscode.CancellationToken): Promise<Model[]> {
    try {
      return (
        (await this.server.client?.sendRequest(modelsRequest, { textDocument: { uri: file.toString() } }, token)) ?? []
      );
    } catch (error) {
      // A restart ends the requests that are under way, which is no fault.
      if (!token.isCancellationRequested && this.server.client) {
        this.log.error(`${modelsRequest.method}: ${messageOf(error)}`);
      }
      return [];
    }
  }
}
