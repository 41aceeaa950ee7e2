// Loaded into a server that is being measured. Each SIGUSR2 has it log its memory, and its event loop's delay since the last.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as delay } from "node:timers/promises";

const delays = monitorEventLoopDelay({ resolution: 1 });
delays.enable();
process.on("SIGUSR2", async () => {
  const [median, p99, longest] = [delays.percentile(50), delays.percentile(99), delays.max].map((ns) => ns / 1e6);
  globalThis.gc();
  // Buffers are freed after the collection that found them.
  await delay(100);
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const handles = process.getActiveResourcesInfo().length;
  console.error(`probe ${JSON.stringify({ median, p99, longest, held: heapUsed + external, rss, handles })}`);
  await delay(5);
  delays.reset();
});
