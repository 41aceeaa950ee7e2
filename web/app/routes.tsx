import { Compass } from "lucide-react";
import { lazy, type ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { ChatPage } from "../chat/chat-page.tsx";
import { HomePage } from "../home/home-page.tsx";
import { type PanelTab, panelTabs } from "../panel/address.ts";
import { SearchPage } from "../search/search-page.tsx";
import { Empty } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";

const AutomationPage = lazy(() => import("../automation/automation-page.tsx"));
const ComparePage = lazy(() => import("../compare/compare-page.tsx"));
const ImportPage = lazy(() => import("../import/import-page.tsx"));
const NewProjectPage = lazy(() => import("../projects/new-project.tsx"));
const ProjectPage = lazy(() => import("../projects/project-page.tsx"));
const SettingsPage = lazy(() => import("../settings/settings-page.tsx"));
const ShelfPage = lazy(() => import("../chats/shelf-page.tsx"));
const TokensPage = lazy(() => import("../tokens/tokens-page.tsx"));
const UsagePage = lazy(() => import("../usage/usage-page.tsx"));

const chatPath = new RegExp(`^/chats/(?<id>[^/]+)(?:/(?<panel>context|${panelTabs.join("|")}))?/?$`);

export function Routes(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={HomePage} />
      <Route<{ id: string; panel?: PanelTab | "context" }> path={chatPath}>
        {({ id, panel }) => <ChatPage key={id} id={id} panel={panel} />}
      </Route>
      <Route path="/chats/:id/compare">{({ id }) => <ComparePage key={id} id={id} />}</Route>
      <Route path="/projects/new" component={NewProjectPage} />
      <Route<{ id: string; tab?: string }> path={/^\/projects\/(?<id>[^/]+)(?:\/(?<tab>files|changes|settings))?\/?$/}>
        {({ id, tab }) => <ProjectPage key={id} id={id} tab={tab} />}
      </Route>
      <Route path="/archive">
        <ShelfPage view="archived" />
      </Route>
      <Route path="/trash">
        <ShelfPage view="trash" />
      </Route>
      <Route<{ tab?: string; id?: string }>
        path={/^\/automation(?:\/(?<tab>triggers|curator|notifications)(?:\/(?<id>[^/]+))?)?\/?$/}
      >
        {({ tab, id }) => <AutomationPage tab={tab} id={id} />}
      </Route>
      <Route path="/search" component={SearchPage} />
      <Route path="/import" component={ImportPage} />
      <Route path="/usage" component={UsagePage} />
      <Route path="/tokens" component={TokensPage} />
      <Route path="/settings" component={SettingsPage} />
      <Route>
        <Page title="Not found">
          <Empty icon={Compass} title="There is no page at this address">
            <Link href="/" className="link">
              Go to the home page
            </Link>
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}
