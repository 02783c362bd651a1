// Fills dist/ with what the VSIX carries: the bundled extension, the server's wheel, and the licences.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { env, platform } from "node:process";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  bundle: true,
  minify: true,
  metafile: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});

const bundled = Object.keys(metafile.inputs).flatMap(
  (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
const licences = ["..", ...new Set(bundled)].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const name = folder === ".." ? "candle-ls" : folder.split("node_modules/").at(-1);
  return `== ${name}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
});
writeFileSync("dist/LICENSES.txt", licences.join("\n"));

const python = env.PYTHON ?? (platform === "win32" ? "python" : "python3");
const pip = ["-m", "pip", "--quiet", "--disable-pip-version-check"];
execFileSync(python, [...pip, "wheel", "--no-deps", "--wheel-dir", "dist", ".."], { stdio: "inherit" });
