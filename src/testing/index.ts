export { demoScript } from "./demo.ts";
export { startScriptedApi } from "./server.ts";
export type { RecordedRequest, Reply, Script, ScriptedApi, ScriptedApiOptions } from "./types.ts";
