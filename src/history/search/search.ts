import { setImmediate as nextTick } from "node:timers/promises";
import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { withoutDate } from "../../chat/model.ts";
import { parse } from "../../chat/problem.ts";
import { type SearchHit, SearchQuery } from "../../chat/search.ts";
import { type DocumentFilter, idsOfHour, readDocuments, type SearchDocument } from "../../store/history/search.ts";
import { type Page, type PageRequest, readCursor } from "../../store/page.ts";
import { readProject } from "../../store/projects.ts";
import type { Database } from "../../store/schema/tables.ts";
import { searchIndexOf } from "../../store/search-index.ts";
import type { Phrase } from "../../store/search-types.ts";
import type { Keys } from "../../text/keys.ts";
import { finderOf, type Occurrence, phrasesOf } from "./query.ts";
import { scoreOf, snippetOf } from "./ranking.ts";
import { type ShowingChat, ShowingChats } from "./showing-chats.ts";
import { fold, searchedText } from "./words.ts";

/** Matches are ranked a window at a time, newest window first. A cursor names a window, and a place in its ranking. */
const Cursor = z.object({ highest: z.int().min(0), offset: z.int().min(0), prefixes: z.array(z.int()) });
type Cursor = z.infer<typeof Cursor>;

interface Match extends SearchDocument {
  chat: ShowingChat;
}

/** `projectIds` are the only projects that the caller may see. */
export type SearchRequest = SearchQuery & PageRequest & { projectIds?: string[] | null };

export async function search(db: Database, request: SearchRequest, keys: Keys): Promise<Page<SearchHit>> {
  const query = parse(SearchQuery, request);
  if (query.projectId !== undefined) await readProject(db, query.projectId);
  const filter = filterOf(query);
  const typed = phrasesOf(query.q);
  if (typed.length === 0) return { items: [], next: null };

  const { lowest } = idsOfHour(filter.since ? Date.parse(filter.since) : 0);
  const { highest } = idsOfHour(filter.until ? Date.parse(filter.until) : Infinity);
  const cursor = readCursor(request, Cursor) ?? { highest, offset: 0, prefixes: await choosePrefixes(db, typed) };
  const phrases = typed.map(({ words }, index) => ({ words, isPrefix: cursor.prefixes.includes(index) }));

  const chats = new ShowingChats(db, filter.projectId === undefined ? request.projectIds : [filter.projectId]);
  const found = await findNewest(db, phrases, { lowest, highest: cursor.highest }, filter, chats);
  const window = found.slice(0, limits.rankedMatches);
  const end = cursor.offset + request.limit;
  const items = rank(window, phrases, keys, cursor.offset, end);
  const [first, offset] = end < window.length ? [window[0], end] : [found[window.length], 0];
  const next: Cursor | undefined = first && { ...cursor, highest: first.id, offset };
  return { items, next: next ? Buffer.from(JSON.stringify(next)).toString("base64url") : null };
}

/** The index reads every match of a prefix, so a word that fills a window by itself is taken as it stands. */
async function choosePrefixes(db: Database, phrases: readonly Phrase[]): Promise<number[]> {
  const always = { lowest: 0, highest: Number.MAX_SAFE_INTEGER };
  const chosen: number[] = [];
  for (const [index, { words, isPrefix }] of phrases.entries()) {
    if (!isPrefix) continue;
    const whole = await searchIndexOf(db).match(db, [{ words, isPrefix: false }], always, limits.rankedMatches);
    if (whole.length < limits.rankedMatches) chosen.push(index);
  }
  return chosen;
}

function filterOf({ projectId, model, since, until }: SearchQuery): DocumentFilter {
  const endOfDay = until && !until.includes("T") ? `${until}T23:59:59.999Z` : until;
  const [from, to] = [since, endOfDay].map((time) => time && new Date(time).toISOString());
  return { projectId, models: model ? [model, withoutDate(model)] : undefined, since: from, until: to };
}

/** Finds one more than a window, if there are that many, to tell where the next begins. */
async function findNewest(
  db: Database,
  phrases: Phrase[],
  range: { lowest: number; highest: number },
  filter: DocumentFilter,
  chats: ShowingChats,
): Promise<Match[]> {
  const matches: Match[] = [];
  const wanted = limits.rankedMatches + 1;
  // Where a filter refuses most matches, each further look into the index takes more, so that there are few looks.
  for (let count = wanted, { highest } = range; matches.length < wanted; count *= 4) {
    const unread = await searchIndexOf(db).match(db, phrases, { ...range, highest }, count);
    for (let at = 0; at < unread.length && matches.length < wanted; at += wanted) {
      const documents = await readDocuments(db, unread.slice(at, at + wanted), filter);
      await chats.expect(documents.map(({ chatId }) => chatId));
      for (const document of documents) {
        const chat = await chats.showing(document);
        if (chat) matches.push({ ...document, chat });
      }
      if (matches.length < wanted) await nextTick();
    }
    if (unread.length < count) break;
    highest = (unread.at(-1) ?? 0) - 1;
  }
  return matches;
}

function rank(window: Match[], phrases: Phrase[], keys: Keys, from: number, to: number): SearchHit[] {
  const finders = phrases.map(finderOf);
  const placesIn = (text: string): Occurrence[][] => {
    const folded = fold(text);
    return finders.map((find) => find(folded));
  };
  const scored = window.flatMap((match) => {
    const searched = searchedText(match);
    if (!searched) return [];
    const text = keys.blank(searched.text);
    // The index may hold a key from before it was one of ours, and a hit would let a reader guess it letter by letter.
    if (text !== searched.text && placesIn(text.normalize("NFC")).some(({ length }) => length === 0)) return [];
    const start = text.slice(0, limits.rankedChars).normalize("NFC");
    return [{ ...searched, text, match, score: scoreOf(searched.kind, start.length, placesIn(start)) }];
  });
  // The sort is stable, so of two that score the same the newer comes first.
  return scored
    .sort((a, b) => b.score - a.score)
    .slice(from, to)
    .map(({ kind, text, match: { chat, entryId, model, createdAt } }) => {
      const composed = text.normalize("NFC");
      const place = { chatId: chat.id, chatTitle: chat.title, projectId: chat.projectId, entryId };
      return { kind, ...place, model, createdAt, ...snippetOf(composed, placesIn(composed)) };
    });
}
