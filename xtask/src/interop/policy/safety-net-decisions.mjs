// Prints the decision of cc-safety-net's Claude Code hook for each call on standard input.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { checkCommand } from "cc-safety-net/api";

const hook = fileURLToPath(new URL("node_modules/.bin/cc-safety-net", import.meta.url));

// It looks at the disk, so the calls are moved to folders that exist.
const lines = readFileSync(0, "utf8")
  .replaceAll("/home/dev/app", process.cwd())
  .replaceAll("/home/dev", process.env.HOME);

for (const line of lines.trim().split("\n")) {
  const { tool, args, cwd } = JSON.parse(line);
  const command = args.command ?? args.cmd;
  if (typeof command === "string" && tool !== "apply_patch") {
    console.log(checkCommand({ command, cwd }).kind);
    continue;
  }
  const input = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: tool, tool_input: args, cwd });
  const { stdout } = spawnSync(process.execPath, [hook, "hook", "--coding-cli"], { input, encoding: "utf8" });
  console.log(stdout.trim() ? JSON.parse(stdout).hookSpecificOutput.permissionDecision : "allow");
}
