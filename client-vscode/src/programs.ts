import { accessSync, constants, statSync } from "node:fs";
import path from "node:path";

export const WINDOWS = process.platform === "win32";

export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative entries of PATH are left out: they would find a program in the opened folder. */
export function findOnPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, WINDOWS && !name.endsWith(".exe") ? `${name}.exe` : name))
    .find(isProgram);
}
