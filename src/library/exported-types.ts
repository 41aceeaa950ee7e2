// Every type that a caller of the library meets. A test looks for any that is missing here or in docs/library.md.

export type { Access } from "../access/access.ts";
export type { Devices, FoundDevice } from "../access/devices.ts";
export type { Tokens } from "../access/tokens.ts";
export type { Budgets } from "../automation/budgets/budgets.ts";
export type { Curators } from "../automation/curator/curators.ts";
export type { Notifications } from "../automation/notifications/notifications.ts";
export type { SelfDrivingControls } from "../automation/self-driving/self-driving.ts";
export type { SignedRequest } from "../automation/signatures.ts";
export type { Triggers } from "../automation/triggers/triggers.ts";
export type { CacheWarming } from "../automation/warming/warming.ts";
export type { FieldError } from "../base/field-errors.ts";
export type { Logger } from "../base/logger.ts";
export type { AccountState } from "../chat/account.ts";
export type { Approval, ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
export type { Backup, NewBackup, Verification } from "../chat/backup.ts";
export type { Budget, BudgetChanges } from "../chat/budget.ts";
export type {
  BranchChanges,
  Changes,
  Checkpoint,
  Commit,
  FileChange,
  GitStatus,
  NewCommit,
  PastRestore,
  Restored,
  RestorePreview,
  RestoreRequest,
  Reverted,
  RevertRequest,
  UndoRequest,
  UndoRevertRequest,
} from "../chat/changes.ts";
export type {
  Branch,
  BranchPoint,
  Chat,
  ChatChanges,
  Move,
  NewChat,
  Promotion,
  PromotionTarget,
  Thinking,
} from "../chat/chat.ts";
export type { Command } from "../chat/command.ts";
export type { CommandRun, RunOutput } from "../chat/command-run.ts";
export type { ComparedTurn, Comparison, NewComparison } from "../chat/comparison.ts";
export type { Config, Environment } from "../chat/config.ts";
export type { Curator, CuratorChanges } from "../chat/curator.ts";
export type { Device } from "../chat/device.ts";
export type { ChatMessage } from "../chat/entry.ts";
export type { ChatEvent, ListEvent, Task } from "../chat/event.ts";
export type { Forecast, ForecastRequest } from "../chat/forecast.ts";
export type {
  ExportFormat,
  Following,
  FollowingChange,
  Import,
  ImportPreview,
  ImportRequest,
  ImportSummary,
} from "../chat/import.ts";
export type { KeepWarm, KeptWarm } from "../chat/keep-warm.ts";
export type { Loaded, LoadedItem } from "../chat/loaded.ts";
export type { McpServers } from "../chat/mcp-servers.ts";
export type {
  BaseChoice,
  Feedback,
  Merged,
  MergePreview,
  NewMerge,
  NewPullRequest,
  NewPush,
  PullRequest,
  PullRequestStatus,
  Pushed,
} from "../chat/merge.ts";
export type { Block, FileBlock, TextBlock, ToolCallBlock, ToolResultBlock } from "../chat/message.ts";
export type { Model, UnlistedProvider } from "../chat/model.ts";
export type { FileGroup, MovePreview, Staying } from "../chat/move-preview.ts";
export type { NodeChanges, ServerNode } from "../chat/node.ts";
export type { Channel, ChannelChanges, ChannelWithSecret, NewChannel, Presence } from "../chat/notification.ts";
export type { Payer, PayerState, PlanLimit } from "../chat/payer.ts";
export type { ProblemKind } from "../chat/problem.ts";
export type { Erased, NewProject, Project, ProjectChanges, RunCommand } from "../chat/project.ts";
export type { FileEntry, FilePreview } from "../chat/project-file.ts";
export type {
  AccountChanges,
  AccountSettings,
  NewAccount,
  NewProvider,
  ProviderChanges,
  ProviderSettings,
  ProviderState,
  TestOptions,
  TestResult,
} from "../chat/provider-settings.ts";
export type { NewPruning, Pruning } from "../chat/pruning.ts";
export type { Kind, Reason } from "../chat/reasons.ts";
export type { ChatMatches, MessagePlace, OutlineItem, SearchHit, SearchProgram, SearchQuery } from "../chat/search.ts";
export type { Family, SelfDriving, SelfDrivingChanges } from "../chat/self-driving.ts";
export type { Shell, ShellEvent, ShellInput, ShellSize } from "../chat/shell.ts";
export type { Starter, TurnTerms } from "../chat/starter.ts";
export type { Stats } from "../chat/stats.ts";
export type { Status } from "../chat/status.ts";
export type { NewTerminal, Terminal } from "../chat/terminal.ts";
export type { NewToken, Token, TokenWithSecret } from "../chat/token.ts";
export type { NewTrigger, Schedule, Trigger, TriggerChanges, TriggerRun, TriggerWithSecret } from "../chat/trigger.ts";
export type { FolderSetup } from "../chat/trust.ts";
export type {
  CancelledPrompt,
  Continuation,
  Continuity,
  FinalStatus,
  NewTurn,
  PromptEdit,
  Resend,
  Turn,
  Usage,
} from "../chat/turn.ts";
export type { BaseBranches, Checkout, NewWorktree, WorktreeSetup } from "../chat/worktree.ts";
export type { MessagePage } from "../engine/index.ts";
export type { Export } from "../history/export/export.ts";
export type { FollowingSwitch } from "../history/following/following.ts";
export type { Imports } from "../history/importing/imports.ts";
export type { SearchRequest } from "../history/search/search.ts";
export type { Nodes } from "../operations/nodes.ts";
export type { FolderListing } from "../projects/browse.ts";
export type { Comparisons } from "../projects/comparison/comparisons.ts";
export type { Merges } from "../projects/merge/merges.ts";
export type { Place } from "../projects/projects.ts";
export type { Runs } from "../projects/running/runs.ts";
export type { Shells } from "../projects/running/shells.ts";
export type { Tasks } from "../projects/running/tasks.ts";
export type { Worktrees } from "../projects/worktree/worktrees.ts";
export type { Forecasts } from "../providers/forecasts.ts";
export type { ToolDefinition } from "../runtimes/client-tools.ts";
export type { ServerTool as McpTool } from "../runtimes/server-tools.ts";
export type { ChatFilter } from "../store/chats.ts";
export type { Page, PageRequest } from "../store/page.ts";
export type { ProjectFilter } from "../store/projects.ts";
export type { StatsFilter } from "../store/stats.ts";
export type { HostEvents, ServedConversations } from "./host/served.ts";
export type {
  Conversations,
  HostCall,
  HostChange,
  HostEvent,
  HostFile,
  HostMessage,
  HostReply,
  HostToolResult,
  ReplyBlock,
} from "./host/types.ts";
export type { TurnStream } from "./stream.ts";
export type { TurnEvent } from "./turn-events.ts";
export type { TurnOptions } from "./turn-options.ts";
