// The commands that change a model's binding. The server reads each choice before it gives the edit.

import * as vscode from "vscode";
import type { RequestType, WorkspaceEdit } from "vscode-languageclient/node";
import { writeManifest } from "./manifest";
import type { CurrentModels } from "./models";
import { bindCheckpointRequest, bindConfigRequest, setValueRequest } from "./protocol";
import type { Model, ModelParams, ValueParams } from "./protocol";
import type { Server } from "./server";
import { askForCheckpoint, askForConfig } from "./sources";
import { messageOf, withoutIcons, withoutLinks } from "./text";
import type { Row } from "./tree";

/** A row of the tree, or the model that a quick fix is about. Without either, the user is asked. */
export type Target = Row<Model> | ModelParams | undefined;

export async function pickCheckpoint(server: Server, current: CurrentModels, target: Target): Promise<void> {
  const model = await modelOf(server, current, target);
  const checkpoint = model && (await askForCheckpoint(model.entry));
  if (model && checkpoint) {
    const done = `Bound the checkpoint of ${model.entry} in Cargo.toml.`;
    await change(server, bindCheckpointRequest, { ...model, checkpoint }, "Reading the checkpoint", done);
  }
}

export async function pickConfig(server: Server, current: CurrentModels, target: Target): Promise<void> {
  const model = await modelOf(server, current, target);
  const config = model && (await askForConfig(model.entry));
  if (model && config) {
    const done = `Bound the config of ${model.entry} in Cargo.toml.`;
    await change(server, bindConfigRequest, { ...model, config }, "Reading the config", done);
  }
}

export async function setValue(server: Server, params: ValueParams): Promise<void> {
  const value = await vscode.window.showInputBox({
    title: `Value of ${params.name}`,
    placeHolder: "As a config would have it, such as 3, true or gelu",
    prompt: "The value is saved in Cargo.toml.",
  });
  if (value) {
    const done = `Set ${params.name} in Cargo.toml.`;
    await change(server, setValueRequest, { ...params, value }, "Trying the value", done);
  }
}

async function modelOf(server: Server, current: CurrentModels, target: Target): Promise<ModelParams | undefined> {
  if (target && "textDocument" in target) {
    return target;
  }
  if (!target) {
    // The command may be what started the extension.
    await server.settled();
    await current.refresh();
  }
  const { file, models } = current;
  if (!file || models.length === 0) {
    void vscode.window.showInformationMessage(
      server.problem ? `The candle-ls server is ${server.problem}.` : "Open a Rust file that loads a model first.",
    );
    return undefined;
  }
  const model = target?.data ?? (await askForModel(models));
  return model && { textDocument: { uri: file.toString() }, entry: model.entry, id: model.id };
}

async function askForModel(models: Model[]): Promise<Model | undefined> {
  if (models.length === 1) {
    return models[0];
  }
  const items = models.map((model) => ({
    label: model.entry,
    description: withoutIcons(model.checkpoint?.name ?? "no checkpoint"),
    detail: `${vscode.workspace.asRelativePath(vscode.Uri.parse(model.location.uri))} · ${model.summary}`,
    model,
  }));
  return (await vscode.window.showQuickPick(items, { title: "Which model?", matchOnDescription: true }))?.model;
}

async function change<Params extends ModelParams>(
  server: Server,
  request: RequestType<Params, WorkspaceEdit, void>,
  params: Params,
  doing: string,
  done: string,
): Promise<void> {
  // Not a notification: VS Code holds back the last of several that come in quick succession.
  await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: doing }, async () => {
    try {
      const edit = await (await server.ready()).sendRequest<WorkspaceEdit>(request.method, params);
      void announce(done, await writeManifest(server, edit));
    } catch (error) {
      void explain(messageOf(error));
    }
  });
}

/** Without a button, VS Code shows one line of a message, and the cause comes after a long path. */
async function explain(reason: string): Promise<void> {
  await vscode.window.showErrorMessage(withoutLinks(`Nothing was changed. ${reason}`), "Close");
}

async function announce(message: string, manifest: vscode.Uri): Promise<void> {
  if (await vscode.window.showInformationMessage(withoutLinks(message), "Open")) {
    await vscode.window.showTextDocument(manifest);
  }
}
