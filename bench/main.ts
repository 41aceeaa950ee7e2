import { cpus } from "node:os";

const benchmarks: Record<string, () => Promise<unknown>> = {
  "first-token": async () => (await import("./first-token.ts")).benchFirstToken(),
  typed: async () => (await import("./cold.ts")).benchTyped(),
  cold: async () => (await import("./cold.ts")).benchCold(),
  listeners: async () => (await import("./listeners.ts")).benchListeners(),
  "many-chats": async () => (await import("./load.ts")).benchManyChats(),
  growth: async () => (await import("./load.ts")).benchGrowth(),
  steps: async () => (await import("./long-chats.ts")).benchSteps(),
  "huge-chat": async () => (await import("./long-chats.ts")).benchHugeChat(),
  "long-reply": async () => (await import("./long-chats.ts")).benchLongReply(),
  cluster: async () => (await import("./cluster.ts")).benchCluster(),
  start: async () => (await import("./start.ts")).benchStart(),
  continuity: async () => (await import("./continuity.ts")).benchContinuity(),
  day: async () => (await import("./day/main.ts")).benchDay(),
  host: async () => (await import("./host.ts")).benchHost(),
  import: async () => (await import("./import.ts")).benchImport(),
  follow: async () => (await import("./follow.ts")).benchFollow(),
  repository: async () => (await import("./repository.ts")).benchRepository(),
  triggers: async () => (await import("./triggers.ts")).benchTriggers(),
  history: async () => (await import("./history.ts")).benchHistory(2000),
  search: async () => (await import("./history.ts")).benchSearch(),
  million: async () => (await import("./history.ts")).benchHistory(20_000),
  fork: async () => (await import("./history.ts")).benchFork(),
  web: async () => (await import("./web.ts")).benchWeb(),
  review: async () => (await import("./review.ts")).benchReview(),
};

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !Object.hasOwn(benchmarks, name));
if (unknown) {
  console.error(
    `There is no benchmark "${unknown}". Choose from ${Object.keys(benchmarks).join(", ")}, or give none for all.`,
  );
  process.exit(2);
}

console.log(
  `Node ${process.version}, ${process.platform} ${process.arch}, ${cpus().length} cores of ${cpus()[0]?.model}`,
);
for (const [name, run] of Object.entries(benchmarks)) if (chosen.length === 0 || chosen.includes(name)) await run();
