// Loaded into a server that is being measured. Each SIGUSR2 has it log its memory, and its event loop's delay since the last.
import { readFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as delay } from "node:timers/promises";

const delays = monitorEventLoopDelay({ resolution: 1 });
delays.enable();

// A pause on the clock includes the wait for a core. The thread's own time between two turns of the loop does not.
const threadMs = () => Number(readFileSync("/proc/thread-self/schedstat", "utf8").split(" ")[0]) / 1e6;
let [busyMs, lastMs] = [0, 0];
if (process.env.PROBE_BUSY)
  setInterval(() => {
    const now = threadMs();
    [busyMs, lastMs] = [Math.max(busyMs, now - lastMs), now];
  }, 2).unref();

process.on("SIGUSR2", async () => {
  const [median, p99, longest] = [delays.percentile(50), delays.percentile(99), delays.max].map((ns) => ns / 1e6);
  const busy = busyMs;
  globalThis.gc();
  // Buffers are freed after the collection that found them.
  await delay(100);
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const handles = process.getActiveResourcesInfo().length;
  console.error(`probe ${JSON.stringify({ median, p99, longest, busy, held: heapUsed + external, rss, handles })}`);
  await delay(5);
  delays.reset();
  busyMs = 0;
});
