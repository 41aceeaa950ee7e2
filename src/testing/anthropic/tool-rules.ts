import { Refusal } from "../format.ts";
import { isObject } from "../json.ts";
import { isContent, type MessagesRequest, type PlacedBlock, resultBlocksOf, type Turn } from "./request.ts";

const TOOL_ID = /^[a-zA-Z0-9_-]+$/;
const OFFERED_NAME = /^[a-zA-Z0-9_-]{1,128}$/;
const MAX_CALLED_NAME = 200;

export function checkTools(request: MessagesRequest, turns: Turn[]): void {
  for (const [index, { name }] of (request.tools ?? []).entries()) {
    if (name !== undefined && !OFFERED_NAME.test(name)) {
      throw new Refusal(`tools.${index}.custom.name: String should match pattern '${OFFERED_NAME.source}'`);
    }
  }
  const usedIds = new Set<string>();
  for (const [index, turn] of turns.entries()) {
    for (const call of ofType(turn, "tool_use")) checkCall(call, usedIds);
    checkResults(turn, turns[index - 1]);
    checkAnswered(turn, turns[index + 1]);
  }
}

function checkCall({ block, path }: PlacedBlock, usedIds: Set<string>): void {
  const { id = "", name = "" } = block;
  if (!TOOL_ID.test(id)) throw new Refusal(`${path}.tool_use.id: String should match pattern '${TOOL_ID.source}'`);
  if (usedIds.has(id)) throw new Refusal(`${path}: \`tool_use\` ids must be unique`);
  usedIds.add(id);
  if (name === "") throw new Refusal(`${path}.tool_use.name: String should have at least 1 character`);
  if (name.length > MAX_CALLED_NAME) {
    throw new Refusal(`${path}.tool_use.name: String should have at most ${MAX_CALLED_NAME} characters`);
  }
  if (!isObject(block.input)) throw new Refusal(`${path}.tool_use.input: Input should be a valid dictionary`);
}

function checkResults(turn: Turn, previous: Turn | undefined): void {
  const calledIds = new Set(ofType(previous, "tool_use").map(({ block }) => block.id));
  const answeredIds = new Set<string | undefined>();
  for (const { block, path } of ofType(turn, "tool_result")) {
    const id = block.tool_use_id;
    if (turn.role !== "user" || previous?.role !== "assistant" || !calledIds.has(id)) {
      throw new Refusal(
        `${path}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. ` +
          "Each `tool_result` block must have a corresponding `tool_use` block in the previous message.",
      );
    }
    if (answeredIds.has(id)) {
      throw new Refusal(
        `${path}: each tool_use must have a single result. Found multiple \`tool_result\` blocks with id: ${id}`,
      );
    }
    answeredIds.add(id);
    if (!isContent(block.content ?? undefined)) {
      throw new Refusal(`${path}.tool_result.content: Input should be a valid string or list`);
    }
    if (block.is_error && resultBlocksOf(block).length === 0) {
      throw new Refusal(`${path}.tool_result: content cannot be empty if \`is_error\` is true`);
    }
  }
}

/** Only the results that open the next message count, which is how text ahead of a result gets refused. */
function checkAnswered(turn: Turn, next: Turn | undefined): void {
  const answeredIds = new Set<string | undefined>();
  for (const { block } of next?.blocks ?? []) {
    if (block.type !== "tool_result") break;
    answeredIds.add(block.tool_use_id);
  }
  const missing = ofType(turn, "tool_use").flatMap(({ block }) => (answeredIds.has(block.id) ? [] : block.id));
  if (missing.length > 0) {
    throw new Refusal(
      `${turn.path}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ` +
        `${missing.join(", ")}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    );
  }
}

function ofType(turn: Turn | undefined, type: string): PlacedBlock[] {
  return turn?.blocks.filter(({ block }) => block.type === type) ?? [];
}
