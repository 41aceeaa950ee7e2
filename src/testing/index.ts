export { demoScript } from "./demo.ts";
export { startScriptedApi } from "./server.ts";
export type {
  Block,
  DetailedReply,
  Message,
  RecordedRequest,
  Reply,
  Script,
  ScriptedApi,
  ScriptedApiOptions,
} from "./types.ts";
