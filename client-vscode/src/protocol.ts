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
  status: "unchecked" | "found" | "missing" | "mismatch" | "unreadable";
  location: Location;
  children: Node[];
}

export interface Checkpoint {
  name: string;
  summary: string;
  state: "checked" | "fetching" | "unreadable";
  /** Why it is unreadable. */
  problem: string | null;
  /** Null unless it is checked. */
  verdict: "loads" | "fails" | "unverified" | null;
  /** Whether the verdict is `loads`. */
  ok: boolean;
}

/** An entry with several bindings is one model for each. */
export interface Model {
  id: string;
  entry: string;
  location: Location;
  summary: string;
  checkpoint: Checkpoint | null;
  children: Node[];
}

interface DocumentParams {
  textDocument: TextDocumentIdentifier;
}

export interface ModelParams extends DocumentParams {
  entry: string;
  id: string;
}

export interface ValueParams extends ModelParams {
  name: string;
}

export interface KeyLine {
  key: string;
  entry: string;
  location: Location;
}

export const modelsRequest = new RequestType<DocumentParams, Model[], void>("candle-ls/models");

export const findKeyRequest = new RequestType<{ query: string } & Partial<DocumentParams>, KeyLine[], void>(
  "candle-ls/findKey",
);

export const bindCheckpointRequest = new RequestType<ModelParams & { checkpoint: string }, WorkspaceEdit, void>(
  "candle-ls/bindCheckpoint",
);

export const bindConfigRequest = new RequestType<ModelParams & { config: string }, WorkspaceEdit, void>(
  "candle-ls/bindConfig",
);

export const setValueRequest = new RequestType<ValueParams & { value: string }, WorkspaceEdit, void>(
  "candle-ls/setValue",
);

export const changedNotification = new NotificationType<object>("candle-ls/changed");
