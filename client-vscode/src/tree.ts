import * as vscode from "vscode";
import type { CurrentModels } from "./models";
import type { Model, Node } from "./protocol";
import { BAD, GOOD, lookOf } from "./verdict";

export const OPEN_ROW = "candle-ls.openRow";

export interface Row<Data = Model | Node> {
  /** The same after an edit, and in each file of a model, so that open rows stay open. */
  id: string;
  data: Data;
  /** Whether its model loads. A tensor that is found is green only then. */
  loads: boolean;
}

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

// If the tree changes while VS Code is taking in its top rows, it keeps those rows and never gets their children.
const SETTLE_MILLISECONDS = 500;

export class TensorTree implements vscode.TreeDataProvider<Row> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private shown = "";
  private shownAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly current: CurrentModels) {
    current.onDidChange(() => {
      this.redraw();
    });
  }

  private redraw(): void {
    clearTimeout(this.timer);
    const wait = this.shownAt + SETTLE_MILLISECONDS - Date.now();
    if (wait > 0) {
      this.timer = setTimeout(() => {
        this.redraw();
      }, wait);
    } else if (JSON.stringify(this.current.models) !== this.shown) {
      this.changed.fire();
    }
  }

  getChildren(parent?: Row): Row[] {
    if (!parent) {
      this.shown = JSON.stringify(this.current.models);
      this.shownAt = Date.now();
    }
    const children: (Model | Node)[] = parent ? parent.data.children : this.current.models;
    const seen = new Map<string, number>();
    return children.map((data) => {
      // A key that is tried with two shapes has two rows, and ids must differ.
      const name = "entry" in data ? data.id : data.label;
      const repeat = seen.get(name) ?? 0;
      seen.set(name, repeat + 1);
      const loads = "entry" in data ? data.checkpoint?.ok : parent?.loads;
      return { id: `${parent?.id ?? ""}/${JSON.stringify([name, repeat])}`, data, loads: loads ?? false };
    });
  }

  getTreeItem({ id, data, loads }: Row): vscode.TreeItem {
    const item = "entry" in data ? modelItem(data) : nodeItem(data, loads);
    item.id = id;
    item.command = { title: "Go to Line", command: OPEN_ROW, arguments: [data.location] };
    return item;
  }
}

export function describe({ entry, summary, checkpoint }: Model): string {
  const fit = checkpoint ? `${checkpoint.name}: ${checkpoint.summary}` : "No checkpoint is bound.";
  return [`${entry}: ${summary}`, fit, checkpoint?.problem].filter(Boolean).join("\n");
}

function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color === undefined ? undefined : new vscode.ThemeColor(color));
}

function modelItem(model: Model): vscode.TreeItem {
  const { checkpoint } = model;
  const look = checkpoint && lookOf(checkpoint);
  const item = new vscode.TreeItem(model.entry, model.children.length > 0 ? Expanded : None);
  // The view is narrow, so the verdict comes first.
  item.description = checkpoint ? `${checkpoint.summary} · ${checkpoint.name} · ${model.summary}` : model.summary;
  item.tooltip = describe(model);
  item.contextValue = "model";
  item.iconPath = icon(look?.icon ?? "layers", look?.color);
  return item;
}

function nodeItem(node: Node, loads: boolean): vscode.TreeItem {
  const isModule = node.children.length > 0;
  const item = new vscode.TreeItem(node.label, isModule ? Collapsed : None);
  item.description = node.description;
  item.tooltip = node.tooltip;
  item.contextValue = "key";
  item.iconPath = {
    unchecked: icon(isModule ? "symbol-namespace" : "symbol-array"),
    found: icon("check", loads ? GOOD : undefined),
    missing: icon("error", BAD),
    mismatch: icon("warning", BAD),
    unreadable: icon("circle-slash", BAD),
  }[node.status];
  // The icon alone would not reach a screen reader.
  item.accessibilityInformation = { label: `${node.label}, ${node.description}, ${node.status}` };
  return item;
}
