import { createHash } from "node:crypto";
import { Refusal } from "../format.ts";
import { stringifySorted } from "../json.ts";
import type { ModelLimits } from "../models.ts";
import { digest, seal, unseal } from "../signatures.ts";
import {
  loadedToolsOf,
  type MessagesRequest,
  type PlacedBlock,
  systemBlocksOf,
  type Turn,
  unmarked,
} from "./request.ts";

const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const NO_THINKING = "-";

interface Reader {
  limits: ModelLimits;
  apiKey: string | undefined;
  betas: string;
}

/** A signature vouches for these, each as a digest. */
interface Claims {
  text: string;
  model: string;
  account: string;
  /** This covers the system prompt, the tools and earlier messages, without thinking. */
  prefix: string;
  /** This names the thinking block before this one. A chain lets blocks go from either end but not from the middle. */
  previous: string;
}

/** Verifies all thinking in the history, and returns the signer for the thinking of the next response. */
export function verifyThinking(request: MessagesRequest, turns: Turn[], reader: Reader): (thinking: string) => string {
  const dropsMismatches = asksToDropMismatches(request, reader.betas);
  const model = digest(request.model);
  const account = digest(reader.apiKey ?? "");
  const tools = loadedToolsOf(request).map((tool) => stringifySorted({ ...tool, cache_control: undefined }));
  const prefix = createHash("sha256").update(stringifySorted([tools.sort(), systemBlocksOf(request).map(unmarked)]));
  const prefixSoFar = (): string => digest(prefix.copy().digest("hex"));
  let previous = NO_THINKING;

  for (const { role, blocks } of turns) {
    let turnHasThinking = false;
    for (const placed of blocks) {
      const claims = claimsOf(placed);
      if (!claims) {
        prefix.update(role).update(stringifySorted(unmarked(placed.block)));
        continue;
      }
      // A response holds one thinking block at most, so a second one means that two responses were merged.
      if (turnHasThinking || claims.text !== digest(placed.block.thinking ?? "")) throw modified(placed);
      turnHasThinking = true;
      const isReadable = claims.model === model && (claims.account === account || !reader.limits.thinkingPerAccount);
      if (!isReadable || !reader.limits.bindsThinking) continue;
      if (claims.prefix === prefixSoFar() && (previous === NO_THINKING || claims.previous === previous)) {
        previous = digest(placed.block.signature ?? "");
      } else if (!dropsMismatches) throw rebound(placed);
    }
  }
  return (thinking) => seal("anthropic", [digest(thinking), model, account, prefixSoFar(), previous]);
}

function claimsOf({ block, path }: PlacedBlock): Claims | undefined {
  // This server never redacts, so no redacted block can be its own.
  if (block.type === "redacted_thinking") throw new Refusal(`${path}: Invalid \`data\` in \`redacted_thinking\` block`);
  if (block.type !== "thinking") return undefined;
  if (typeof block.signature !== "string") throw new Refusal(`${path}.thinking.signature: Field required`);
  const [text, model, account, prefix, previous] = unseal("anthropic", block.signature) ?? [];
  if (text && model && account && prefix && previous) return { text, model, account, prefix, previous };
  throw new Refusal(`${path}: Invalid \`signature\` in \`thinking\` block`);
}

function asksToDropMismatches({ thinking }: MessagesRequest, betas: string): boolean {
  if (thinking?.block_binding && !betas.includes(BINDING_BETA)) {
    throw new Refusal(`thinking.${thinking.type}.block_binding: Extra inputs are not permitted`);
  }
  return thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
}

function modified({ path }: PlacedBlock): Refusal {
  return new Refusal(
    `${path}: \`thinking\` or \`redacted_thinking\` blocks in an assistant message cannot be modified. ` +
      "These blocks must remain as they were in the original response.",
  );
}

function rebound({ path }: PlacedBlock): Refusal {
  return new Refusal(
    `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. ` +
      'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".',
  );
}
