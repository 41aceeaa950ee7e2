import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { cache } from "./api/cache.ts";
import { App } from "./app/app.tsx";
import { fitToVisualViewport } from "./app/viewport.ts";
import { applyTheme } from "./settings/theme.ts";
import { ignoreSecondClicks } from "./ui/double-click.ts";
import "./styles/theme.css";

// Without this, zod would try `eval` when it loads, and the browser would report a security policy violation.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });
applyTheme();
fitToVisualViewport();
ignoreSecondClicks();

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={cache}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);

// Browsers offer service workers only on HTTPS and localhost. Elsewhere the app works, but does not open offline.
navigator.serviceWorker?.register("/service-worker.js").catch(() => {});
