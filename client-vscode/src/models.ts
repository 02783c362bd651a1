import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";
import { type Model, modelsRequest } from "./protocol";
import type { Server } from "./server";
import { messageOf } from "./text";

export function isRust(editor: vscode.TextEditor | undefined): editor is vscode.TextEditor {
  return editor?.document.languageId === "rust" && editor.document.uri.scheme === "file";
}

/** The models of the Rust file that was last active. */
export class CurrentModels {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  file: vscode.Uri | undefined;
  models: Model[] = [];
  private followed: vscode.Uri | undefined;
  private visited: string | undefined;
  private request = new vscode.CancellationTokenSource();

  constructor(
    private readonly server: Server,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async follow(editor: vscode.TextEditor | undefined): Promise<void> {
    if (isRust(editor) && editor.document.uri.toString() !== this.visited) {
      await this.show(editor.document.uri);
    }
  }

  async show(file: vscode.Uri): Promise<void> {
    this.followed = file;
    this.visited = undefined;
    await this.refresh();
  }

  /** Opens a row's line. The tree stays as it is, though the line may be in another file. */
  async visit({ uri, range }: Location): Promise<void> {
    const file = vscode.Uri.parse(uri);
    const start = new vscode.Position(range.start.line, range.start.character);
    this.visited = file.toString();
    await vscode.window.showTextDocument(file, { selection: new vscode.Range(start, start), preserveFocus: true });
  }

  async refresh(): Promise<void> {
    this.request.cancel();
    const { token } = (this.request = new vscode.CancellationTokenSource());
    const file = this.followed;
    const models = file ? await this.ask(file, token) : [];
    if (!token.isCancellationRequested) {
      this.file = file;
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
      if (!token.isCancellationRequested) {
        this.log.error(`${modelsRequest.method}: ${messageOf(error)}`);
      }
      return [];
    }
  }
}
