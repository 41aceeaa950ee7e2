export type { ConversationSettings } from "./call.ts";
export { createThroughlineProvider, type ThroughlineProvider } from "./provider.ts";
export type { ThroughlineMetadata } from "./result.ts";
