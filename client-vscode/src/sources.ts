// Asks which checkpoint or config is meant.

import path from "node:path";
import * as vscode from "vscode";
import { withoutIcons } from "./text";

const CHECKPOINTS = "**/{*.safetensors,*.safetensors.index.json,*.gguf,*.pth,*.pt,*.npz,pytorch_model*.bin}";
const CONFIGS = "**/{*config*,params}.json";
const LEFT_OUT = "**/{target,node_modules,.venv}/**";
const NOT_A_MODEL_CONFIG = /^(ts|js|tokenizer_|generation_|preprocessor_)config\b/;
const MOST_FILES = 100;

interface Source extends vscode.QuickPickItem {
  choose: () => Thenable<string | undefined> | string;
}

export function askForCheckpoint(entry: string): Promise<string | undefined> {
  const hub = { label: "$(cloud) A Hugging Face repository…", alwaysShow: true, choose: askForRepository };
  const files = vscode.workspace.findFiles(CHECKPOINTS, LEFT_OUT, MOST_FILES);
  return pick(
    `Checkpoint for ${entry}`,
    files.then((found) => [...listed(found), anotherFile({ title: "Checkpoint" }), hub]),
  );
}

export function askForConfig(entry: string): Promise<string | undefined> {
  const isLikely = (file: vscode.Uri) => !NOT_A_MODEL_CONFIG.test(path.basename(file.fsPath));
  const another = anotherFile({ title: "Config", filters: { JSON: ["json"] } });
  const files = vscode.workspace.findFiles(CONFIGS, LEFT_OUT, MOST_FILES);
  return pick(
    `Config for ${entry}`,
    files.then((found) => [...listed(found.filter(isLikely)), another]),
  );
}

async function pick(title: string, sources: Thenable<Source[]>): Promise<string | undefined> {
  const options = { title, placeHolder: "Your choice is saved in Cargo.toml", matchOnDescription: true };
  return (await vscode.window.showQuickPick(sources, options))?.choose();
}

function listed(files: vscode.Uri[]): Source[] {
  const sources = files.map((file) => ({
    label: `$(file) ${withoutIcons(path.basename(file.fsPath))}`,
    description: withoutIcons(path.dirname(vscode.workspace.asRelativePath(file))),
    choose: () => file.fsPath,
  }));
  return sources.sort((a, b) => a.description.localeCompare(b.description) || a.label.localeCompare(b.label));
}

function anotherFile(options: vscode.OpenDialogOptions): Source {
  return {
    label: "$(folder-opened) Another file…",
    alwaysShow: true,
    choose: async () => (await vscode.window.showOpenDialog({ ...options, openLabel: "Bind" }))?.[0]?.fsPath,
  };
}

/** The server turns a page's address into an `hf://` name. */
async function askForRepository(): Promise<string | undefined> {
  const answer = await vscode.window.showInputBox({
    title: "Hugging Face repository",
    placeHolder: "org/name[@revision][/file], or the address of its page",
    prompt: "Only the headers and config.json are fetched.",
    validateInput: (text) => (text.includes("/") ? undefined : "Write it as org/name."),
  });
  const text = answer?.trim();
  if (!text || /^(hf|https?):\/\//.test(text)) {
    return text;
  }
  return /^(huggingface|hf)\.co\//.test(text) ? `https://${text}` : `hf://${text}`;
}
