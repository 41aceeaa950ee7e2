import { limits } from "../chat/limits.ts";
import { type ListedModel, withoutDate } from "../chat/model.ts";
import { readModelLists, type StoredModelList, saveModelList } from "../store/model-lists.ts";
import type { Store } from "../store/store.ts";

/** The source of a provider's list of models. */
export interface ModelSource {
  /** This changes with the provider's address. */
  id: string;
  /** Asking it sends nothing to another machine. */
  isLocal: boolean;
  /** It lists a selection, so a model that has left it may still be served. */
  isPartial?: boolean;
  /** Rejects with a `FailureError`. */
  read(): Promise<ListedModel[]>;
}

interface ModelList extends StoredModelList {
  byName: ReadonlyMap<string, ListedModel>;
}

/** Holds the last good list of each provider, and stores it for the next start and the other servers. */
export class ModelLists {
  /** This is called once a changed list has been stored. */
  onChange = (): void => {};
  private readonly lists = new Map<string, ModelList>();
  private isClosed = false;

  constructor(private readonly store: Store) {}

  get({ id }: ModelSource): ModelList | undefined {
    return this.lists.get(id);
  }

  async load(): Promise<void> {
    for (const list of await readModelLists(this.store.db, (source) => this.lists.get(source)?.listedAt))
      this.put(list);
  }

  /** Rejects with a `FailureError`, and then changes nothing. */
  async refresh(source: ModelSource): Promise<void> {
    const listed = await source.read();
    // A server that is still starting lists nothing, which says nothing of the models that it had.
    if (listed.length === 0 || this.isClosed) return;
    const before = this.get(source)?.models ?? [];
    // The round trip drops the facts that the provider left out, which must not hide the table's.
    const json = JSON.stringify(merge(before, listed, source));
    if (json === JSON.stringify(before)) return;
    const list = { source: source.id, models: JSON.parse(json), listedAt: new Date().toISOString() };
    await this.store.write(({ db }) => saveModelList(db, list), { area: "models" });
    this.put(list);
    this.onChange();
  }

  /** An answer that comes later is not stored. */
  close(): void {
    this.isClosed = true;
  }

  private put(list: StoredModelList): void {
    // A name goes before another model's alias, and a listed model before a dropped one.
    const pairs = (models: ListedModel[]): (readonly [string, ListedModel])[] => [
      ...models.flatMap((it) => [withoutDate(it.name), ...(it.aliases ?? [])].map((name) => [name, it] as const)),
      ...models.map((it) => [it.name, it] as const),
    ];
    const dropped = list.models.filter(({ isDropped }) => isDropped);
    const present = list.models.filter(({ isDropped }) => !isDropped);
    this.lists.set(list.source, { ...list, byName: new Map([...pairs(dropped), ...pairs(present)]) });
  }
}

/** A model that has left the list is kept, because chats may be on it. */
function merge(before: ListedModel[], listed: ListedModel[], { isPartial }: ModelSource): ListedModel[] {
  const earlier = new Map(before.map((model) => [model.name, model]));
  const present = new Map(listed.map((model) => [model.name, model]));
  const kept = [...present.values()].map((model) => {
    const last = earlier.get(model.name);
    if (!model.isWindowAssumed || !last || last.isWindowAssumed) return model;
    return { ...model, contextTokens: last.contextTokens, isWindowAssumed: undefined };
  });
  const dropped = before.filter(({ name }) => !present.has(name));
  return [
    ...kept,
    ...dropped.map((model) => (isPartial ? model : { ...model, retired: undefined, isDropped: true })),
  ].slice(0, limits.listedModels);
}
