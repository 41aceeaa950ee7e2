import { given } from "../../chat/given.ts";
import { parse } from "../../chat/problem.ts";
import { type SelfDriving, SelfDrivingChanges } from "../../chat/self-driving.ts";
import { readSelfDriving, saveSelfDriving } from "../../store/errands.ts";
import { readProject } from "../../store/projects.ts";
import type { Store } from "../../store/store.ts";

const defaults: SelfDriving = { enabled: false, maxDepth: 2, maxChildren: 8, maxTurns: 50, maxUsd: 10 };

/** Each project's switch and caps. They are kept in memory, since every turn asks whether it gets the tools. */
export class SelfDrivingSettings {
  private constructor(
    private readonly store: Store,
    private byProject: Map<string, SelfDriving>,
  ) {}

  static async open(store: Store): Promise<SelfDrivingSettings> {
    return new SelfDrivingSettings(store, await readSelfDriving(store.db));
  }

  of(projectId: string): SelfDriving {
    return this.byProject.get(projectId) ?? defaults;
  }

  async get(projectId: string): Promise<SelfDriving> {
    return this.of((await readProject(this.store.db, projectId)).id);
  }

  async change(projectId: string, input: SelfDrivingChanges): Promise<SelfDriving> {
    const changes = given(parse(SelfDrivingChanges, input));
    this.byProject = await this.store.write(async ({ db }) => {
      await readProject(db, projectId);
      const before = (await readSelfDriving(db)).get(projectId) ?? defaults;
      await saveSelfDriving(db, projectId, { ...before, ...changes });
      return readSelfDriving(db);
    });
    return this.of(projectId);
  }
}
