/** These checks run on either database. Each query gives one sentence for each fault. */
export const logChecks: string[] = [
  `select 'Entry ' || child.id || ' has lost its parent, or its place below it'
    from entries as child left join entries as parent on parent.id = child."parentId"
    where child.depth is distinct from (case when child."parentId" is null then 1 else parent.depth + 1 end)`,
  "select 'Entry ' || id || ' holds an unreadable message' from entries where not json_valid(coalesce(message, '0'))",
  `select 'Chat ' || id || ' ends at an entry that is missing' from chats
    where "headId" is not null and not exists (select 1 from entries where entries.id = "headId")`,
  `select 'Chat ' || id || ' has a gap in its events' from chats
    where "lastEventId" <> (select count(*) from events where "chatId" = chats.id)`,
];

export const missingFiles = `select 'Entry ' || "entryId" || ' needs the missing file ' || hash from "entryFiles"
  where not exists (select 1 from files where files.hash = "entryFiles".hash)`;
