import { WifiOff } from "lucide-react";
import { type ReactNode, Suspense, useEffect, useState } from "react";
import { useLocation } from "wouter";
import { isSignedOut } from "../api/failure.ts";
import { followLists, useConnection } from "../api/live-lists.ts";
import { useStatus } from "../api/queries.ts";
import { claimPush } from "../automation/push.ts";
import { useCurrentProjectId } from "../chats/current.ts";
import { useShortcuts } from "../commands/shortcuts.ts";
import { followDrafts } from "../import/draft-reports.ts";
import { startOutbox } from "../outbox/outbox.ts";
import { Sidebar } from "../sidebar/sidebar.tsx";
import { keepFocus } from "../ui/focus-keeper.ts";
import { Toasts } from "../ui/toasts.tsx";
import { CrashGuard } from "./crash-guard.tsx";
import { closeOverlayOnNavigation } from "./overlay.ts";
import { Overlays } from "./overlays.tsx";
import { Routes } from "./routes.tsx";
import { confirmPairing, SignIn } from "./sign-in.tsx";

export function App(): ReactNode {
  const { error } = useStatus();
  useEffect(keepFocus, []);
  const [needsSignIn, setNeedsSignIn] = useState(false);
  if (isSignedOut(error) && !needsSignIn) setNeedsSignIn(true);
  return needsSignIn ? <SignIn /> : <Shell />;
}

function Shell(): ReactNode {
  const [path] = useLocation();
  useEffect(followLists, []);
  useEffect(startOutbox, []);
  useEffect(followDrafts, []);
  // A failure is ignored because the next load tries again.
  useEffect(() => void claimPush().catch(() => {}), []);
  useEffect(closeOverlayOnNavigation, []);
  useEffect(confirmPairing, []);
  return (
    <div className="flex h-(--visible-height,100dvh) pr-[env(safe-area-inset-right)] pb-[env(safe-area-inset-bottom)] pl-[env(safe-area-inset-left)]">
      <div className="hidden w-66 shrink-0 flex-col border-r bg-panel md:flex">
        <Sidebar />
      </div>
      <main className="flex min-w-0 flex-1 flex-col">
        <Banners />
        <CrashGuard place={path}>
          <Suspense>
            <Routes />
          </Suspense>
        </CrashGuard>
      </main>
      <Shortcuts />
      <Overlays />
      <Toasts />
    </div>
  );
}

/** This is a separate component so that changes to the list of chats do not render the whole app. */
function Shortcuts(): ReactNode {
  useShortcuts(useCurrentProjectId());
  return null;
}

function Banners(): ReactNode {
  const isDemo = useStatus().data?.demo;
  const isLost = useConnection() === "lost";
  return (
    <div role="status" className="text-center text-xs *:px-3 *:py-1">
      {isDemo && <p className="bg-accent/10">Demo: replies come from a script, not from a model.</p>}
      {isLost && (
        <p className="bg-warn/15">
          <WifiOff className="mr-1.5 inline size-3.5 align-text-bottom" />
          No connection to the server. Trying again; what you send is kept.
        </p>
      )}
    </div>
  );
}
