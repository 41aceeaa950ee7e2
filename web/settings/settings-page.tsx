import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { signOut } from "../api/client.ts";
import { useStatus } from "../api/queries.ts";
import { Payers } from "../payers/payers.tsx";
import { Button } from "../ui/button.tsx";
import { Facts } from "../ui/facts.tsx";
import { Select } from "../ui/form.tsx";
import type { Choice } from "../ui/menu.tsx";
import { Page, Section } from "../ui/page.tsx";
import { Accounts } from "./accounts.tsx";
import { Backups } from "./backups.tsx";
import { Devices } from "./devices.tsx";
import { Providers } from "./provider-list.tsx";
import { Prune } from "./prune.tsx";
import { Servers } from "./servers.tsx";
import { setTheme, type Theme, useTheme } from "./theme.ts";

const themes: Choice<Theme>[] = [
  { value: "system", label: "As the system" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
];

export default function SettingsPage(): ReactNode {
  const status = useStatus().data;
  const theme = useTheme();
  const leaving = useMutation({ mutationFn: signOut, onSuccess: () => location.replace("/") });
  return (
    <Page title="Settings">
      <Payers title="Who pays" />
      <Section title="Providers">
        <Providers />
      </Section>
      <Section title="Claude accounts">
        <Accounts />
      </Section>
      <Section title="Programs">
        <p className="text-muted">
          Let other agents and scripts use this server:{" "}
          <Link href="/tokens" className="link">
            MCP and tokens
          </Link>
        </p>
      </Section>
      <Section title="Devices">
        <Devices />
      </Section>
      <Section title="Backups">
        <Backups />
      </Section>
      <Section title="Disk space">
        <Prune />
      </Section>
      <Section title="Servers">
        <Servers />
      </Section>
      {status && (
        <Section title="This server">
          <div className="card px-3 py-2.5">
            <Facts
              facts={{
                Version: status.version,
                "Default model": status.defaultModel,
                "Data folder": status.dataFolder,
              }}
            />
          </div>
        </Section>
      )}
      <Section title="This browser">
        <div className="card flex items-end justify-between gap-3 px-3 py-2.5">
          <Select label="Theme" choices={themes} value={theme} onChange={setTheme} />
          <Button onClick={() => leaving.mutate()}>Sign out</Button>
        </div>
      </Section>
    </Page>
  );
}
