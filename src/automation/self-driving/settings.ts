import { withoutUndefined } from "../../base/without-undefined.ts";
import { parse } from "../../chat/problem.ts";
import { type SelfDriving, SelfDrivingChanges } from "../../chat/self-driving.ts";
import { readSelfDriving, saveSelfDriving } from "../../store/automation/root-runs.ts";
import { readProject } from "../../store/projects.ts";
import type { Store } from "../../store/store.ts";
import { type CachedRules, cacheRules } from "../cached-rules.ts";
import type { AutomationDeps } from "../deps.ts";

const defaults: SelfDriving = { enabled: false, maxDepth: 2, maxChildren: 8, maxTurns: 50, maxUsd: 10 };

/** Each project's switch and caps. They are kept in memory, since every turn asks whether it gets the tools. */
export class SelfDrivingSettings {
  private constructor(
    private readonly store: Store,
    private readonly stored: CachedRules<Map<string, SelfDriving>>,
  ) {}

  static async open({ store, coordinator }: AutomationDeps): Promise<SelfDrivingSettings> {
    return new SelfDrivingSettings(store, await cacheRules(() => readSelfDriving(store.db), coordinator));
  }

  of(projectId: string): SelfDriving {
    return this.stored.byId.get(projectId) ?? defaults;
  }

  async get(projectId: string): Promise<SelfDriving> {
    return this.of((await readProject(this.store.db, projectId)).id);
  }

  async change(projectId: string, input: SelfDrivingChanges): Promise<SelfDriving> {
    const changes = withoutUndefined(parse(SelfDrivingChanges, input));
    await this.store.write(
      async ({ db }) => {
        await readProject(db, projectId);
        const before = (await readSelfDriving(db)).get(projectId) ?? defaults;
        await saveSelfDriving(db, projectId, { ...before, ...changes });
      },
      { area: "settings" },
    );
    await this.stored.changed();
    return this.of(projectId);
  }
}
