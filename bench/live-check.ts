import { longVisits, scenarios, setStage } from "./scenarios.ts";

/** The paid API reports tokens and not bytes. This is about 2,000 bytes, with room for a real model's reply. */
const mostUncachedTokens = 800;

/** One long visit shows whether the API takes our cache mark. Each of its calls is new, and has at most this size. */
const [visitCalls, callTokens] = [30, 150];

export interface Verdict {
  name: string;
  reported: string;
  cacheReadTokens: number;
  uncachedTokens: number;
  ok: boolean;
}

/** Judges each scenario only by what the API itself reports as usage. */
export async function checkLive(options: {
  apiKey: string;
  baseUrl?: string;
  model: string;
  kilobytes: number;
}): Promise<Verdict[]> {
  const env = { ANTHROPIC_API_KEY: options.apiKey, ANTHROPIC_BASE_URL: options.baseUrl };
  const stage = await setStage(options.kilobytes, { env, model: options.model });
  const verdicts: Verdict[] = [];
  try {
    const visit = longVisits.find(({ calls }) => calls === visitCalls);
    for (const { name, reports, play } of [...scenarios, visit]) {
      const most = mostUncachedTokens + (name === visit.name ? visitCalls * callTokens : 0);
      const { continuity, usage } = await play(stage);
      const reported = `${continuity?.kind}/${continuity?.reason}`;
      const { cacheReadTokens, uncachedTokens } = usage;
      const ok = reported === reports && cacheReadTokens > 0 && uncachedTokens <= most;
      verdicts.push({ name, reported, cacheReadTokens, uncachedTokens, ok });
    }
  } finally {
    await stage.t.close();
  }
  return verdicts;
}
