export { demoScript } from "./demo.ts";
export { startScriptedApi } from "./server.ts";
export type {
  Block,
  ChatgptPlan,
  ClaudePlan,
  DetailedReply,
  ListedModel,
  Message,
  RecordedRequest,
  Reply,
  Script,
  ScriptedApi,
  ScriptedApiOptions,
  ScriptedModels,
} from "./types.ts";
