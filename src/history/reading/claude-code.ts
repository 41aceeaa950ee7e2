import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { textOf } from "../../chat/message.ts";
import { countClaudeCode } from "./claude-code-count.ts";
import { RecordTree } from "./claude-code-tree.ts";
import { type Fields, stringIn } from "./fields.ts";
import type { LineRecord } from "./json-lines.ts";
import { lineFormat, type RecordReader } from "./line-format.ts";
import { digestOfPrompt } from "./subagents.ts";
import { isConversation, type Opening, type SourceEntry, type Subagent, type Transcript } from "./transcript.ts";

export const claudeCode = lineFormat({
  runtime: "import:claude-code",
  name: "Claude Code",
  usualPaths: (home, { CLAUDE_CONFIG_DIR: given }) =>
    (given ? [given] : [join(home, ".claude"), join(home, ".config/claude")]).map((each) => join(each, "projects")),
  async pathsBeside(path) {
    const names = await readdir(dirname(path)).catch(() => []);
    const beside = names.filter((name) => /^agent-.*\.jsonl$/.test(name)).map((name) => join(dirname(path), name));
    return [...beside, join(path.replace(/\.jsonl$/, ""), "subagents")];
  },
  sign: /"(parentUuid|sessionId|leafUuid|snapshot)"|"type": ?"(user|assistant)"/,
  recognises: ({ fields }) =>
    typeof fields.type === "string" &&
    (["uuid", "sessionId", "leafUuid", "snapshot"].some((key) => key in fields) || isMessage(fields)),
  newReader: () => new ClaudeCodeReader(),
  newCounter: countClaudeCode,
});

function isMessage(record: Fields): boolean {
  return (record.type === "user" || record.type === "assistant") && "message" in record;
}

interface Sidechain {
  id: string;
  promptDigest?: string;
  tree: RecordTree;
}

class ClaudeCodeReader implements RecordReader {
  private readonly main = new RecordTree();
  private readonly sidechains = new Map<string, Sidechain>();
  private readonly sidechainOfRecord = new Map<unknown, Sidechain>();
  private lastSidechain: Sidechain | undefined;
  private readonly sessionIds = new Set<string>();
  private readonly found: Opening = { titles: [] };
  private hasMessage = false;
  private customTitle: string | undefined;
  private aiTitle: string | undefined;

  add(record: LineRecord): SourceEntry | undefined {
    const { fields } = record;
    const sessionId = "uuid" in fields ? stringIn(fields.sessionId) : undefined;
    if (sessionId) this.sessionIds.add(sessionId);
    this.found.sessionId ??= sessionId;
    this.found.folder ??= stringIn(fields.cwd);
    this.noteTitle(fields);
    const sidechain = fields.isSidechain === true ? this.sidechainOf(fields) : undefined;
    const entry = (sidechain?.tree ?? this.main).add(record);
    const message = entry?.message;
    if (sidechain && message?.role === "user") sidechain.promptDigest ??= digestOfPrompt(textOf(message.blocks));
    if (this.hasMessage || !entry || !isConversation(entry)) return entry;
    // The versions that wrote subagents into the chat's own file gave them no id. Their words alone make no chat.
    this.hasMessage = !(sidechain && !fields.agentId) && !this.main.awaitsOutput(entry);
    if (this.hasMessage && sidechain)
      this.found.subagent = { id: sidechain.id, parentId: sessionId, promptDigest: sidechain.promptDigest };
    return entry;
  }

  opening(): ReturnType<RecordReader["opening"]> {
    return { opening: this.found, isComplete: this.hasMessage };
  }

  finish(): Transcript {
    const summary = this.found.titles.findLast(([leafUuid]) => this.main.has(leafUuid))?.[1];
    const subagents = [...this.sidechains.values()].map(
      ({ id, promptDigest, tree }): Subagent => ({ id, promptDigest, read: async () => entriesOf(tree) }),
    );
    return {
      sessionIds: [...this.sessionIds],
      title: this.customTitle ?? this.aiTitle ?? summary,
      titledByUser: this.customTitle !== undefined,
      ...this.main.steps.finish(),
      subagents,
    };
  }

  private noteTitle(record: Fields): void {
    if (record.type === "custom-title") this.customTitle = stringIn(record.customTitle);
    if (record.type === "ai-title") this.aiTitle = stringIn(record.aiTitle);
    const [leafUuid, summary] = [stringIn(record.leafUuid), stringIn(record.summary)];
    if (record.type === "summary" && leafUuid && summary) this.found.titles.push([leafUuid, summary]);
  }

  private sidechainOf(record: Fields): Sidechain {
    const parent = record.parentUuid
      ? (this.sidechainOfRecord.get(record.parentUuid) ?? this.lastSidechain)
      : undefined;
    const id = stringIn(record.agentId) ?? parent?.id ?? stringIn(record.uuid) ?? "";
    const sidechain = this.sidechains.get(id) ?? { id, tree: new RecordTree() };
    this.sidechains.set(id, sidechain);
    this.sidechainOfRecord.set(record.uuid, sidechain);
    this.lastSidechain = sidechain;
    return sidechain;
  }
}

function entriesOf(tree: RecordTree): SourceEntry[] {
  return tree.steps.finish().branches.flatMap(({ entries }) => entries);
}
