import {
  type Location,
  NotificationType,
  RequestType,
  type TextDocumentIdentifier,
  type WorkspaceEdit,
} from "vscode-languageclient/node";

export interface Node {
  label: string;
  description: string;
  tooltip: string;
  /** A tensor's key, or a module's prefix. */
  key: string;
  status: "unchecked" | "found" | "missing" | "mismatch";
  location: Location;
  children: Node[];
}

export interface Model {
  entry: string;
  location: Location;
  summary: string;
  checkpoint: { name: string; summary: string; ok: boolean } | null;
  children: Node[];
}

interface DocumentParams {
  textDocument: TextDocumentIdentifier;
}

export const modelsRequest = new RequestType<DocumentParams, Model[], void>("candle-ls/models");

export const bindCheckpointRequest = new RequestType<
  DocumentParams & { entry: string; checkpoint: string },
  WorkspaceEdit,
  void
>("candle-ls/bindCheckpoint");

export const changedNotification = new NotificationType<object>("candle-ls/changed");
