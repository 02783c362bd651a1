import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import { findOnPath, isProgram, WINDOWS } from "./programs";
import { pathSetting } from "./settings";
import { messageOf } from "./text";

const FOLDER_PREFIX = "server";
const PYTHON_NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const VERSION_TEST = "import sys; sys.exit(None if sys.version_info >= (3, 11) else 'older than 3.11')";

/**
 * A virtual environment in the extension's storage, for the wheel that the extension carries.
 *
 * An environment cannot be moved, so each installation gets a folder of its own, which counts once it has a receipt.
 */
export class PrivateEnvironment {
  private readonly storage: string;
  private readonly wheelFolder: string;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.storage = context.globalStorageUri.fsPath;
    this.wheelFolder = context.asAbsolutePath("dist");
  }

  /** Its server, unless the installation broke off or is of another release of the extension. */
  server(): string | undefined {
    const isWhole = (folder: string) =>
      existsSync(this.receipt(folder)) && ["candle-ls", "python"].every((name) => isProgram(programIn(folder, name)));
    const folder = this.folders().find(isWhole);
    return folder && programIn(folder, "candle-ls");
  }

  folders(): string[] {
    const names = existsSync(this.storage) ? readdirSync(this.storage) : [];
    return names.filter((name) => name.startsWith(FOLDER_PREFIX)).map((name) => path.join(this.storage, name));
  }

  async install(report: (step: string) => void, signal: AbortSignal): Promise<void> {
    mkdirSync(this.storage, { recursive: true });
    report("looking for Python");
    const python = await this.findPython(signal);
    const folder = mkdtempSync(path.join(this.storage, `${FOLDER_PREFIX}-`));
    try {
      report("making an environment");
      await this.python(python, ["-m", "venv", folder], signal);
      report("fetching its dependencies");
      const pip = ["-m", "pip", "install", "--disable-pip-version-check", "--no-input", this.wheel()];
      await this.python(programIn(folder, "python"), pip, signal);
      writeFileSync(this.receipt(folder), "");
    } catch (error) {
      await this.remove([folder]);
      throw error;
    }
  }

  /** What is in use by another window, or still being written, is left for the next installation to remove. */
  async remove(folders: string[]): Promise<void> {
    for (const folder of folders) {
      await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) => {
        this.log.warn(`Could not remove ${folder}: ${messageOf(error)}`);
      });
    }
  }

  private async findPython(signal: AbortSignal): Promise<string> {
    const chosen = pathSetting("pythonPath");
    for (const python of chosen ? [chosen] : PYTHON_NAMES.flatMap((name) => findOnPath(name) ?? [])) {
      try {
        await this.python(python, ["-c", VERSION_TEST], signal);
        return python;
      } catch (error) {
        signal.throwIfAborted();
        this.log.info(`Passing over ${python}: ${messageOf(error)}`);
      }
    }
    throw new Error(
      chosen
        ? `candle-ls.pythonPath is ${chosen}, which is not Python 3.11 or later.`
        : "there is no Python 3.11 or later on PATH. Install one, or set candle-ls.pythonPath.",
    );
  }

  private python(program: string, args: string[], signal: AbortSignal): Promise<void> {
    this.log.info(`Running ${program} ${args.join(" ")}`);
    return new Promise((resolve, reject) => {
      execFile(program, ["-I", ...args], { cwd: this.storage, signal }, (error, stdout, stderr) => {
        const output = (stdout + stderr).trim();
        if (output) {
          this.log.info(output);
        }
        if (error) {
          // pip ends with its verdict, and venv begins with it.
          const lines = output.split("\n");
          reject(new Error(lines.filter((line) => line.startsWith("ERROR")).at(-1) ?? (output || error.message)));
        } else {
          resolve();
        }
      });
    });
  }

  private wheel(): string {
    const name = readdirSync(this.wheelFolder).find((file) => file.endsWith(".whl"));
    if (!name) {
      throw new Error("this build of the extension carries no wheel.");
    }
    return path.join(this.wheelFolder, name);
  }

  private receipt(folder: string): string {
    return path.join(folder, `installed-${createHash("sha256").update(readFileSync(this.wheel())).digest("hex")}`);
  }
}

function programIn(folder: string, name: string): string {
  return WINDOWS ? path.join(folder, "Scripts", `${name}.exe`) : path.join(folder, "bin", name);
}
