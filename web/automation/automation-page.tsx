import type { ReactNode } from "react";
import { Page } from "../ui/page.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { Channels } from "./channels.tsx";
import { CuratorPanel } from "./curator-panel.tsx";
import { TriggerList } from "./trigger-list.tsx";
import { NewTriggerPage, TriggerPage } from "./trigger-page.tsx";

const labels = { triggers: "Triggers", curator: "Curator", notifications: "Notifications" };

export default function AutomationPage({ tab = "triggers", id }: { tab?: string; id?: string }): ReactNode {
  if (tab === "triggers" && id) return id === "new" ? <NewTriggerPage /> : <TriggerPage key={id} id={id} />;
  const tabs = Object.entries(labels).map(([name, label]) => ({
    href: `/automation/${name}`,
    label,
    isCurrent: name === tab,
  }));
  return (
    <Page title="Automation">
      <Tabs label="Automation" tabs={tabs} />
      {tab === "triggers" && <TriggerList />}
      {tab === "curator" && <CuratorPanel projectId={id} />}
      {tab === "notifications" && <Channels />}
    </Page>
  );
}
