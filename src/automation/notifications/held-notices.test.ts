import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { limits } from "../../chat/limits.ts";
import { HeldNotices } from "./held-notices.ts";
import { Viewers } from "./presence.ts";

const { presenceGraceMs, presenceLifeMs } = limits;
const approval = (id) => ({ kind: "approval", text: id, chatId: "chat", approvalId: id });
const end = (text) => ({ kind: "turn_ended", text, chatId: "chat" });

function watching() {
  const [viewers, sent] = [new Viewers({ listen() {}, signal() {} }), []];
  const send = async ({ text }) => sent.push(text) > 0;
  const held = new HeldNotices(viewers, send, (work) => work());
  const look = (viewer, looking) => viewers.note("chat", { viewer, looking });
  const sentAfter = (ms) => vi.advanceTimersByTimeAsync(ms).then(() => sent);
  look("tab", true);
  return { held, look, sentAfter };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("unanswered requests notify once, when the last viewer has left and not merely reloaded", async () => {
  const { held, look, sentAfter } = watching();
  for (const notice of [approval("first"), approval("second"), approval("answered"), end("seen")]) held.notify(notice);
  held.forgetApproval("chat", "answered");
  look("tab", false);
  look("reloaded", true);
  look("phone", true);
  look("reloaded", false);
  expect(await sentAfter(presenceGraceMs)).toEqual([]);
  look("phone", false);
  expect(await sentAfter(presenceGraceMs)).toEqual(["second"]);
  look("phone", true);
  look("phone", false);
  expect(await sentAfter(presenceLifeMs)).toEqual(["second"]);
});

test("a viewer that falls silent is told what happened after it was last heard", async () => {
  const { held, look, sentAfter } = watching();
  held.notify({ ...end("seen"), kind: "turn_failed" });
  look("tab", true);
  held.notify(end("missed"));
  held.notify(approval("open"));
  expect(await sentAfter(presenceLifeMs)).toEqual([]);
  expect(await sentAfter(presenceGraceMs)).toEqual(["open", "missed"]);
});
