import type { UntickedFile } from "../chat/changes.ts";

export const untickedReasons: Record<UntickedFile["reason"], string> = {
  unknown_author: "It cannot be told whether the agent or someone else changed it.",
  conflict: "Someone else changed the same part, and restoring it would replace their change.",
  blocked: "Something else has taken its place, and must be moved first.",
};
