import type { Config } from "../chat/config.ts";
import type { Throughline } from "../throughline.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { branchRoutes } from "./routes/branches.ts";
import { budgetRoutes } from "./routes/budgets.ts";
import { chatRoutes } from "./routes/chats.ts";
import { checkpointRoutes } from "./routes/checkpoints.ts";
import { comparisonRoutes } from "./routes/comparisons.ts";
import { conversationRoutes } from "./routes/conversations.ts";
import { curatorRoutes } from "./routes/curators.ts";
import { deviceRoutes } from "./routes/devices.ts";
import { eventRoutes } from "./routes/events.ts";
import { fileRoutes } from "./routes/files.ts";
import { forecastRoutes } from "./routes/forecasts.ts";
import { historyRoutes } from "./routes/history.ts";
import { importRoutes } from "./routes/imports.ts";
import { installationRoutes } from "./routes/installation.ts";
import { keepWarmRoutes } from "./routes/keep-warm.ts";
import { mergeRoutes } from "./routes/merges.ts";
import { moveRoutes } from "./routes/moves.ts";
import { nodeRoutes } from "./routes/nodes.ts";
import { notificationRoutes } from "./routes/notifications.ts";
import { backupRoutes } from "./routes/operations.ts";
import { projectRoutes } from "./routes/projects.ts";
import { providerRoutes } from "./routes/providers.ts";
import { runRoutes } from "./routes/runs.ts";
import { selfDrivingRoutes } from "./routes/self-driving.ts";
import { shellRoutes } from "./routes/shell.ts";
import { taskRoutes } from "./routes/tasks.ts";
import { tokenRoutes } from "./routes/tokens.ts";
import { trashRoutes } from "./routes/trash.ts";
import { triggerRoutes } from "./routes/triggers.ts";
import { turnRoutes } from "./routes/turns.ts";
import { workspaceRoutes } from "./routes/workspace.ts";
import { worktreeRoutes } from "./routes/worktrees.ts";
import { newRoutes } from "./shapes.ts";

/** Everything under /api. Route tables have no written return type, because the typed client is inferred from them. */
export const apiRoutes = (app: Throughline, { publicUrl }: Config) =>
  newRoutes()
    .route("/", projectRoutes(app))
    .route("/", workspaceRoutes(app))
    .route("/", checkpointRoutes(app))
    .route("/", moveRoutes(app))
    .route("/", worktreeRoutes(app))
    .route("/", runRoutes(app))
    .route("/", taskRoutes(app))
    .route("/", shellRoutes(app))
    .route("/", mergeRoutes(app))
    .route("/", trashRoutes(app))
    .route("/", chatRoutes(app))
    .route("/", turnRoutes(app))
    .route("/", branchRoutes(app))
    .route("/", comparisonRoutes(app))
    .route("/", conversationRoutes(app))
    .route("/", approvalRoutes(app))
    .route("/", eventRoutes(app))
    .route("/", fileRoutes(app))
    .route("/", importRoutes(app))
    .route("/", historyRoutes(app))
    .route("/", triggerRoutes(app))
    .route("/", curatorRoutes(app))
    .route("/", notificationRoutes(app))
    .route("/", tokenRoutes(app))
    .route("/", keepWarmRoutes(app))
    .route("/", budgetRoutes(app))
    .route("/", forecastRoutes(app))
    .route("/", selfDrivingRoutes(app))
    .route("/", deviceRoutes(app, publicUrl))
    .route("/", backupRoutes(app))
    .route("/", nodeRoutes(app))
    .route("/", providerRoutes(app))
    .route("/", installationRoutes(app));

export type Api = ReturnType<typeof apiRoutes>;
