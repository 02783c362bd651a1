// Keys and file names come from the opened project, and must not be read as VS Code's markup.

/** For the status bar and quick picks, which draw `$(name)` as an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** For notifications, which turn `[text](command:name)` into a link that runs a command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
