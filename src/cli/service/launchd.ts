import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { homeOf } from "../../setup/data-folder.ts";
import { ask, type InitSystem, order, type Service } from "./init-system.ts";

const label = "local.throughline";

export function launchd(env: Environment): InitSystem {
  const file = join(homeOf(env), "Library", "LaunchAgents", `${label}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  const look = (): ReturnType<typeof ask> => ask("launchctl", "print", `${domain}/${label}`);
  const stop = (): void => {
    if (look().ok) order("launchctl", "bootout", `${domain}/${label}`);
  };
  return {
    file,
    define,
    async start() {
      stop();
      // It refuses to load a service that it is still unloading.
      const end = Date.now() + limits.serviceStartMs;
      while (look().ok && Date.now() < end) await delay(limits.lockRetryMs);
      order("launchctl", "bootstrap", domain, file);
    },
    stop,
    isRunning: () => /^\s*state = running$/m.test(look().output),
    advice: ({ logFile }) => `Its log: ${logFile}`,
  };
}

function define({ command, variables, logFile }: Service): string {
  const environment = Object.entries(variables).map(([name, value]) => `<key>${name}</key>${string(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(string).join("\n    ")}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${environment.join("\n    ")}
  </dict>
  <key>ExitTimeOut</key><integer>90</integer>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardOutPath</key>${string(logFile)}
  <key>StandardErrorPath</key>${string(logFile)}
</dict>
</plist>`;
}

function string(text: string): string {
  return `<string>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")}</string>`;
}
