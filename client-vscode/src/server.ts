import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  LanguageClient,
  MessageType,
  RevealOutputChannelOn,
  ShowMessageNotification,
  type ShowMessageParams,
  State,
} from "vscode-languageclient/node";
import type { PrivateEnvironment } from "./environment";
import { findOnPath, isProgram } from "./programs";
import { changedNotification } from "./protocol";
import { pathSetting, SECTION, serverSettings } from "./settings";
import { messageOf, withoutLinks } from "./text";

/** The window's one server. It finds each file's Cargo workspace itself, so folders need no handling here. */
export class Server {
  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when the server starts or stops, and when its answers have changed. */
  readonly onDidChange = this.changed.event;
  /** Why there is no server, unless one is running or on its way. */
  problem: "not installed" | "stopped" | undefined;
  private current: LanguageClient | undefined;
  private queue = Promise.resolve();

  constructor(
    private readonly environment: PrivateEnvironment,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  get client(): LanguageClient | undefined {
    return this.current?.isRunning() ? this.current : undefined;
  }

  /** Resolves when no start or installation is under way. */
  async settled(): Promise<void> {
    await this.queue;
  }

  /** Waits for a server that is on its way. */
  async ready(): Promise<LanguageClient> {
    if (!this.client) {
      await this.settled();
    }
    if (!this.client) {
      throw new Error(`The candle-ls server is ${this.problem ?? "stopped"}.`);
    }
    return this.client;
  }

  restart(): Promise<void> {
    return this.inTurn("Could not start candle-ls", async () => {
      await this.stop();
      await this.start();
    });
  }

  install(): Promise<void> {
    return this.inTurn("Could not install candle-ls", async () => {
      if (!vscode.workspace.isTrusted) {
        throw new Error("installing uses the network, which needs a trusted workspace.");
      }
      // A server that works goes on working until the new one is whole.
      const earlier = this.environment.folders();
      if (await this.installWithProgress()) {
        await this.stop();
        await this.environment.remove(earlier);
        await this.start();
      }
    });
  }

  /** False if the user cancels it. */
  private async installWithProgress(): Promise<boolean> {
    const abort = new AbortController();
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: "Installing candle-ls",
      cancellable: true,
    };
    return vscode.window.withProgress(options, async (progress, token) => {
      token.onCancellationRequested(() => {
        abort.abort();
      });
      try {
        await this.environment.install((message) => {
          progress.report({ message });
        }, abort.signal);
        return true;
      } catch (error) {
        this.problem = this.client ? undefined : "not installed";
        if (abort.signal.aborted) {
          this.log.info("The installation was cancelled.");
          return false;
        }
        throw error;
      }
    });
  }

  async sendSettings(): Promise<void> {
    const settings = { [SECTION]: serverSettings() };
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  async stop(): Promise<void> {
    const client = this.current;
    this.current = undefined;
    // A server that hangs is killed after a time-out, which is no reason to go without a new one.
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(messageOf(error));
    });
  }

  /** Two overlapping restarts would leave two servers. */
  private inTurn(failure: string, task: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(async () => {
      this.problem = undefined;
      this.changed.fire();
      try {
        await task();
      } catch (error) {
        this.problem ??= this.client ? undefined : "stopped";
        void this.showFailure(`${failure}: ${messageOf(error)}`);
      }
      this.changed.fire();
    });
    return this.queue;
  }

  private async start(): Promise<void> {
    const command = this.locate();
    if (!command) {
      this.problem = "not installed";
      void this.offerToInstall();
      return;
    }
    this.log.info(`Starting ${command} with ${JSON.stringify(serverSettings())}`);
    const client = new LanguageClient(
      SECTION,
      "candle-ls",
      { command, args: ["server", "--stdio"] },
      {
        documentSelector: [{ scheme: "file", language: "rust" }],
        initializationOptions: () => ({ ...serverSettings(), clientCommands: true, clientPrompts: true }),
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
      },
    );
    client.onNotification(ShowMessageNotification.type, showMessage);
    client.onNotification(changedNotification, () => {
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      if (this.current === client) {
        this.problem = newState === State.Running || newState === State.Starting ? undefined : "stopped";
        this.changed.fire();
      }
    });
    this.current = client;
    await client.start();
  }

  private locate(): string | undefined {
    const chosen = pathSetting("serverPath");
    this.log.info(`candle-ls.serverPath: ${chosen ?? (vscode.workspace.isTrusted ? "not set" : "ignored, untrusted")}`);
    if (chosen) {
      if (!isProgram(chosen)) {
        throw new Error(`candle-ls.serverPath is ${chosen}, which is not a program.`);
      }
      return chosen;
    }
    const onPath = findOnPath("candle-ls");
    this.log.info(`On PATH: ${onPath ?? "not found"}`);
    if (onPath) {
      return onPath;
    }
    const installed = this.environment.server();
    this.log.info(`In the extension's environment: ${installed ?? "not installed"}`);
    return installed;
  }

  private async offerToInstall(): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      await vscode.window.showWarningMessage("candle-ls is not on PATH. Trust this workspace to install it.");
      return;
    }
    const offer =
      "The candle-ls server is not installed. Install it for this extension? Its dependencies come from PyPI.";
    if (await vscode.window.showInformationMessage(offer, "Install")) {
      await this.install();
    }
  }

  private async showFailure(message: string): Promise<void> {
    this.log.error(message);
    if (await vscode.window.showErrorMessage(withoutLinks(message), "Show Log")) {
      this.log.show();
    }
  }
}

function showMessage({ type, message }: ShowMessageParams): void {
  const text = withoutLinks(message);
  if (type === MessageType.Error) {
    void vscode.window.showErrorMessage(text);
  } else if (type === MessageType.Warning) {
    void vscode.window.showWarningMessage(text);
  } else {
    void vscode.window.showInformationMessage(text);
  }
}
