import { setImmediate as nextTick } from "node:timers/promises";
import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { withoutDate } from "../../chat/model.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { type SearchHit, SearchQuery } from "../../chat/search.ts";
import { type DocumentFilter, idsOfHour, readDocuments, readPrograms } from "../../store/history/search.ts";
import { hasJobs } from "../../store/history/search-queue.ts";
import { cursorAt, type Page, type PageRequest, readCursor } from "../../store/page.ts";
import { readProject } from "../../store/projects.ts";
import type { Database } from "../../store/schema/tables.ts";
import { searchIndexOf } from "../../store/search-index.ts";
import type { IdRange, Phrase } from "../../store/search-types.ts";
import type { Keys } from "../../text/keys.ts";
import { findChanges } from "./file-search.ts";
import { programIdOf } from "./programs.ts";
import { finderOf, type Occurrence, type Term, termsOf } from "./query.ts";
import { scoreOf, snippetOf } from "./ranking.ts";
import { searchedText, type TextKind } from "./searched-text.ts";
import { type ShowingChat, ShowingChats } from "./showing-chats.ts";
import { filterTagsOf } from "./tags.ts";
import { fold } from "./words.ts";

/** Matches are ranked a window at a time, newest window first. A cursor names a window, and a place in its ranking. */
const Cursor = z.object({ highest: z.int(), offset: z.int().min(0), prefixes: z.array(z.int()) });
type Cursor = z.infer<typeof Cursor>;

/** `projectIds` are the only projects that the caller may see. */
export type SearchRequest = SearchQuery & PageRequest & { projectIds?: string[] | null };

interface Scope {
  db: Database;
  keys: Keys;
  filter: DocumentFilter;
  chats: ShowingChats;
}

/** `chatId` is the chat in which it was said, and `chat` the one that shows it. */
type Found = Omit<SearchHit, "chatTitle" | "projectId" | "program"> & { chat: ShowingChat };
type Match = Omit<Found, "snippet" | "highlights"> & { id: number; kind: TextKind; text: string };
type Finder = (text: string) => Occurrence[][];

export async function search(db: Database, request: SearchRequest, keys: Keys): Promise<Page<SearchHit>> {
  const query = parse(SearchQuery, request);
  const file = query.file?.trim();
  if (query.q === undefined && !file)
    throw new Problem("invalid", "There is nothing to search for.", "Give some words, or the path of a file.");
  if (query.projectId !== undefined) await readProject(db, query.projectId);
  const filter = filterOf(query);
  const chats = new ShowingChats(db, filter.projectId === undefined ? request.projectIds : [filter.projectId]);
  const scope = { db, keys, filter, chats };
  const terms = termsOf(query.q ?? "");
  if (terms.length === 0)
    return file ? hitsOf(db, await searchChanges(scope, file, request)) : { items: [], next: null };
  if (file) {
    const changes = await findChanges(db, file, { projectId: filter.projectId }, chats, Infinity);
    if (changes.length === 0) return { items: [], next: null };
    filter.chatIds = changes.map(({ chatId }) => chatId);
  }
  return hitsOf(db, await searchWords(scope, terms, request));
}

function filterOf({ projectId, model, since, until, program, author }: SearchQuery): DocumentFilter {
  const endOfDay = until && !until.includes("T") ? `${until}T23:59:59.999Z` : until;
  const [from, to] = [since, endOfDay].map((time) => time && new Date(time).toISOString());
  const models = model ? [model, withoutDate(model)] : undefined;
  return { projectId, models, since: from, until: to, program: program && programIdOf(program), author };
}

async function hitsOf(db: Database, { items, next }: Page<Found>): Promise<Page<SearchHit>> {
  const programs = await readPrograms(
    db,
    items.map(({ chatId }) => chatId),
  );
  const hits = items.map(({ chat, ...hit }) => ({
    ...hit,
    chatId: chat.id,
    chatTitle: chat.title,
    projectId: chat.projectId,
    program: programs(hit.chatId),
  }));
  return { items: hits, next };
}

async function searchChanges({ db, filter, chats }: Scope, file: string, page: PageRequest): Promise<Page<Found>> {
  const offset = readCursor(page, z.int().min(0)) ?? 0;
  const end = offset + page.limit;
  const changes = await findChanges(db, file, filter, chats, end + 1);
  const items = changes.slice(offset, end).map(({ chat, chatId, shownAt, model, createdAt, path, isSure }) => ({
    kind: "file_change" as const,
    chat,
    chatId,
    entryId: shownAt,
    model,
    createdAt,
    snippet: path,
    highlights: [],
    ...(!isSure && { uncertain: true }),
  }));
  return { items, next: changes.length > end ? cursorAt(end) : null };
}

async function searchWords(scope: Scope, typed: Term[], page: PageRequest): Promise<Page<Found>> {
  const { db, filter } = scope;
  const cursor = readCursor(page, Cursor) ?? {
    highest: Number.MAX_SAFE_INTEGER,
    offset: 0,
    prefixes: await choosePrefixes(db, typed),
  };
  const terms = typed.map((term, index) => ({ ...term, isPrefix: cursor.prefixes.includes(index) }));
  const finders = terms.map(finderOf);
  const placesIn: Finder = (text) => {
    const folded = fold(text);
    return finders.map((find) => find(folded));
  };
  const found: Match[] = [];
  // One more than a window tells where the next begins.
  for await (const match of matchesOf(scope, terms, placesIn, rangesOf(filter, cursor.highest)))
    if (found.push(match) > limits.rankedMatches) break;
  const window = found.slice(0, limits.rankedMatches);
  const end = cursor.offset + page.limit;
  const items = rank(window, placesIn)
    .slice(cursor.offset, end)
    .map(({ id, text, ...match }) => ({ ...match, ...snippetOf(text, placesIn(text)) }));
  const [first, offset] = end < window.length ? [window[0], end] : [found[window.length], 0];
  return { items, next: first ? cursorAt({ ...cursor, highest: first.id, offset } satisfies Cursor) : null };
}

/** The index reads every match of a prefix, so a word that fills a window by itself is taken as it stands. */
async function choosePrefixes(db: Database, phrases: readonly Phrase[]): Promise<number[]> {
  const withoutOutput = { lowest: 0, highest: Number.MAX_SAFE_INTEGER };
  const chosen: number[] = [];
  for (const [index, { words, isPrefix }] of phrases.entries()) {
    if (!isPrefix) continue;
    const whole = await searchIndexOf(db).match(db, [{ words, isPrefix: false }], withoutOutput, limits.rankedMatches);
    if (whole.length < limits.rankedMatches) chosen.push(index);
  }
  return chosen;
}

/** Gives the ids of messages and titles, and then those of tool output. */
function rangesOf({ since, until, author }: DocumentFilter, highest: number): IdRange[] {
  return (author ? [author === "tool"] : [false, true])
    .map((isOutput) => ({
      lowest: idsOfHour(since ? Date.parse(since) : 0, isOutput).lowest,
      highest: Math.min(highest, idsOfHour(until ? Date.parse(until) : Infinity, isOutput).highest),
    }))
    .filter((range) => range.lowest <= range.highest);
}

async function phrasesOf({ db, filter }: Scope, terms: Term[]): Promise<Phrase[]> {
  const phrases = terms.filter(({ words }) => words.length > 0);
  const tags = new Set([...terms.flatMap(({ signTags }) => signTags), ...filterTagsOf(filter)]);
  // An earlier release's documents have no tags, and what the tags stand for is checked afterwards in any case.
  if (tags.size === 0 || (phrases.length > 0 && (await hasJobs(db, "backlog")))) return phrases;
  return [...phrases, ...[...tags].map((tag) => ({ words: [tag], isPrefix: false }))];
}

async function* matchesOf(scope: Scope, terms: Term[], placesIn: Finder, ranges: IdRange[]): AsyncGenerator<Match> {
  const { db, keys, filter, chats } = scope;
  const hasSigns = terms.some(({ signTags }) => signTags.length > 0);
  for await (const ids of candidatesOf(db, await phrasesOf(scope, terms), ranges)) {
    const documents = await readDocuments(db, ids, filter);
    await chats.expect(documents.map(({ chatId }) => chatId));
    for (const document of documents) {
      const chat = await chats.showing(document);
      const searched = chat && searchedText(document, keys);
      if (!chat || !searched) continue;
      const text = searched.text.normalize("NFC");
      // The index may hold a key from before it was one of ours, and a hit would let a reader guess it letter by letter.
      if ((hasSigns || searched.heldKey) && placesIn(text).some(({ length }) => length === 0)) continue;
      const { id, chatId, entryId, model, createdAt } = document;
      yield { id, kind: searched.kind, text, chat, chatId, entryId, model, createdAt };
    }
  }
}

async function* candidatesOf(db: Database, phrases: Phrase[], ranges: IdRange[]): AsyncGenerator<number[]> {
  const window = limits.rankedMatches + 1;
  for (const range of ranges) {
    // Where a filter refuses most matches, each further look into the index takes more, so that there are few looks.
    for (let count = window, { highest } = range; ; count *= 4) {
      const ids = await searchIndexOf(db).match(db, phrases, { ...range, highest }, count);
      for (let at = 0; at < ids.length; at += window) {
        yield ids.slice(at, at + window);
        await nextTick();
      }
      if (ids.length < count) break;
      highest = (ids.at(-1) ?? 0) - 1;
    }
  }
}

/** The sort is stable, so of two that score the same the newer comes first. */
function rank(window: Match[], placesIn: Finder): Match[] {
  const scored = window.map((match) => {
    const start = match.text.slice(0, limits.rankedChars);
    const score = scoreOf(match.kind, start.length, placesIn(start));
    return { match, score, isOutput: Number(match.kind === "tool_result") };
  });
  return scored.sort((a, b) => a.isOutput - b.isOutput || b.score - a.score).map(({ match }) => match);
}
