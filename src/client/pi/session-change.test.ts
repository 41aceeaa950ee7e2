import { expect, test } from "vitest";
import { lostThinkingLevel } from "./session-change.ts";

/** Each step is a model, or else a thinking level. */
function after(...steps) {
  const entryOf = (step) =>
    /^(thinks|plain)$/.test(step)
      ? { type: "model_change", provider: "p", modelId: step }
      : { type: "thinking_level_change", thinkingLevel: step };
  return lostThinkingLevel({
    sessionManager: { getBranch: () => steps.map(entryOf) },
    modelRegistry: { find: (_, id) => id && { reasoning: id === "thinks" } },
  });
}

test("a thinking level comes back only where a model took it away", () => {
  expect(after("thinks", "high", "plain", "off", "thinks", "thinks")).toBe("high");
  expect(after("thinks", "high", "off", "plain", "thinks")).toBeUndefined();
  expect(after("thinks", "high", "plain", "off", "thinks", "low")).toBeUndefined();
  expect(after("plain", "off", "thinks")).toBeUndefined();
});
