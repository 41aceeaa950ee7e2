export { demoScript } from "./demo.ts";
export { startScriptedApi } from "./server.ts";
export type {
  Block,
  ChatgptPlan,
  DetailedReply,
  Message,
  RecordedRequest,
  Reply,
  Script,
  ScriptedApi,
  ScriptedApiOptions,
} from "./types.ts";
