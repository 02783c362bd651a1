import path from "node:path";
import * as vscode from "vscode";
import { editedManifest, hasUnsavedChanges, saveManifest } from "./manifest";
import type { CurrentModels } from "./models";
import { bindCheckpointRequest, type Model } from "./protocol";
import type { Server } from "./server";
import { messageOf, withoutIcons, withoutLinks } from "./text";

const CHECKPOINTS = "**/{*.safetensors,*.safetensors.index.json,*.gguf,*.pth,*.pt,*.npz,pytorch_model*.bin}";
const MOST_FILES = 100;

interface Source extends vscode.QuickPickItem {
  choose: () => Thenable<string | undefined> | string;
}

export async function pickCheckpoint(server: Server, { file, models }: CurrentModels, given?: Model): Promise<void> {
  if (!file || models.length === 0) {
    void vscode.window.showInformationMessage("Open a Rust file that loads a candle model first.");
    return;
  }
  const entry = given?.entry ?? (await pickEntry(models));
  const checkpoint = entry && (await pickSource(entry));
  const client = server.client;
  if (!entry || !checkpoint || !client) {
    return;
  }
  try {
    const params = { textDocument: { uri: file.toString() }, entry, checkpoint };
    const edit = await client.sendRequest(bindCheckpointRequest, params);
    void announce(entry, await writeManifest(await client.protocol2CodeConverter.asWorkspaceEdit(edit)));
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(`Could not bind the checkpoint: ${messageOf(error)}`));
  }
}

async function writeManifest(edit: vscode.WorkspaceEdit): Promise<vscode.Uri> {
  const manifest = editedManifest(edit);
  if (manifest && hasUnsavedChanges(manifest)) {
    throw new Error("save Cargo.toml first.");
  }
  if (!manifest || !(await vscode.workspace.applyEdit(edit))) {
    throw new Error("Cargo.toml could not be changed.");
  }
  await saveManifest(manifest);
  return manifest;
}

async function pickEntry(models: Model[]): Promise<string | undefined> {
  const items = models.map(({ entry, summary }) => ({ label: entry, description: summary }));
  return (items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { title: "Which model?" }))?.label;
}

async function pickSource(entry: string): Promise<string | undefined> {
  const options = { title: `Checkpoint for ${entry}`, placeHolder: "Your choice is saved in Cargo.toml" };
  return (await vscode.window.showQuickPick(sources(), options))?.choose();
}

async function sources(): Promise<Source[]> {
  const files = await vscode.workspace.findFiles(CHECKPOINTS, "**/{target,node_modules,.venv}/**", MOST_FILES);
  const nearby = files.map((file) => ({
    label: `$(file) ${withoutIcons(path.basename(file.fsPath))}`,
    description: withoutIcons(path.dirname(vscode.workspace.asRelativePath(file))),
    choose: () => file.fsPath,
  }));
  return [
    ...nearby.sort((a, b) => a.description.localeCompare(b.description) || a.label.localeCompare(b.label)),
    { label: "$(folder-opened) Another file…", alwaysShow: true, choose: browse },
    { label: "$(cloud) A Hugging Face repository…", alwaysShow: true, choose: askForRepository },
  ];
}

async function browse(): Promise<string | undefined> {
  return (await vscode.window.showOpenDialog({ title: "Checkpoint", openLabel: "Bind" }))?.[0]?.fsPath;
}

async function askForRepository(): Promise<string | undefined> {
  const answer = await vscode.window.showInputBox({
    title: "Hugging Face repository",
    placeHolder: "org/name[@revision][/file]",
    prompt: "Only the headers and config.json are fetched.",
    validateInput: (text) => (/^\s*(hf:\/\/)?[^\s/:]+\/[^/]/.test(text) ? undefined : "Write it as org/name."),
  });
  return answer && `hf://${answer.trim().replace(/^hf:\/\//, "")}`;
}

async function announce(entry: string, manifest: vscode.Uri): Promise<void> {
  if (await vscode.window.showInformationMessage(withoutLinks(`Bound ${entry} in Cargo.toml.`), "Open")) {
    await vscode.window.showTextDocument(manifest);
  }
}
