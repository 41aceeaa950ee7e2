import { join } from "node:path";
import type { Environment } from "../../chat/config.ts";
import { homeOf } from "../../setup/data-folder.ts";
import { ask, type InitSystem, order, type Service } from "./init-system.ts";

const unit = "throughline.service";

export function systemd(env: Environment): InitSystem {
  return {
    file: join(env.XDG_CONFIG_HOME || join(homeOf(env), ".config"), "systemd", "user", unit),
    define,
    async start() {
      order("systemctl", "--user", "daemon-reload");
      order("systemctl", "--user", "enable", unit);
      order("systemctl", "--user", "restart", unit);
    },
    stop: () => order("systemctl", "--user", "disable", "--now", unit),
    isRunning: () => ask("systemctl", "--user", "is-active", unit).ok,
    advice: () =>
      "Its log: journalctl --user -u throughline\nTo keep it running while you are logged out: loginctl enable-linger",
  };
}

function define({ command: [program = "", ...args], variables }: Service): string {
  // A dollar sign names a variable only in a command's arguments.
  const words = [program, ...args.map((arg) => arg.split("$").join("$$"))];
  const environment = Object.entries(variables).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`);
  return `[Unit]
Description=Throughline

[Service]
ExecStart=${words.map(quoted).join(" ")}
${environment.join("\n")}
Restart=on-failure
RestartSec=5
# The server ends its agents itself, once it has recorded how their turns ended.
KillMode=mixed
# An agent's command that runs out of memory must not take the server with it.
OOMPolicy=continue

[Install]
WantedBy=default.target`;
}

function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
}
