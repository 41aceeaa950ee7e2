import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { AccountState } from "../../src/chat/account.ts";
import { api, signOut, unwrap } from "../api/client.ts";
import { useAccounts, useStatus } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { Facts } from "../ui/facts.tsx";
import { Select } from "../ui/form.tsx";
import { formatMoment } from "../ui/format.ts";
import type { Choice } from "../ui/menu.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";
import { Backups } from "./backups.tsx";
import { Devices } from "./devices.tsx";
import { Providers } from "./providers.tsx";
import { Prune } from "./prune.tsx";
import { Servers } from "./servers.tsx";
import { StateRow, type StateRowProps } from "./state-row.tsx";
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

function Accounts(): ReactNode {
  const { data: accounts, error, refetch } = useAccounts();
  const unblocking = useMutation({
    mutationFn: (name: string) => unwrap(api.accounts[":name"].unblock.$post({ param: { name } })),
    onSuccess: () => refetch(),
  });
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  if (accounts?.length === 0)
    return <p className="text-muted">There is none. Set ANTHROPIC_API_KEY, or list accounts in config.json.</p>;
  return (
    <ul className="card divide-y empty:hidden">
      {accounts?.map((account) => (
        <StateRow
          key={account.name}
          name={account.name}
          {...describe(account)}
          action={
            account.state === "blocked" && <Button onClick={() => unblocking.mutate(account.name)}>Unblock</Button>
          }
        />
      ))}
    </ul>
  );
}

function describe({
  state,
  source,
  blockedBy,
  blockedUntil,
}: AccountState): Pick<StateRowProps, "state" | "tone" | "about"> {
  if (state === "ready") return { state: "Ready", tone: "good", about: source };
  if (state === "no_key") return { state: "No key", tone: "off", about: `Set ${source}, and start the server again.` };
  const end = blockedUntil ? `until ${formatMoment(blockedUntil)}` : "until its key changes";
  return { state: "Blocked", tone: "bad", about: `${source} is blocked (${blockedBy}) ${end}.` };
}
