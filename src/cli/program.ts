import { Command } from "commander";
import { version } from "../setup/version.ts";
import { addAccountCommands } from "./commands/accounts.ts";
import { addAcpCommand } from "./commands/acp.ts";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addBackupCommands } from "./commands/backup.ts";
import { addBranchCommands } from "./commands/branches.ts";
import { addBudgetCommands } from "./commands/budget.ts";
import { addChatCommands } from "./commands/chats.ts";
import { addCompareCommands } from "./commands/compare.ts";
import { addCompletionsCommand } from "./commands/completions.ts";
import { addCuratorCommands } from "./commands/curator.ts";
import { addDeviceCommands } from "./commands/devices.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addExportCommand } from "./commands/export.ts";
import { addFileCommands } from "./commands/files.ts";
import { addForecastCommand } from "./commands/forecast.ts";
import { addImportCommands } from "./commands/import.ts";
import { addKeepWarmCommand } from "./commands/keep-warm.ts";
import { addMcpCommand } from "./commands/mcp.ts";
import { addMergeCommands } from "./commands/merge.ts";
import { addMeterCommands } from "./commands/meter.ts";
import { addNodeCommands } from "./commands/nodes.ts";
import { addNotificationCommands } from "./commands/notifications.ts";
import { addProjectCommands } from "./commands/projects.ts";
import { addProviderCommands } from "./commands/providers.ts";
import { addPruneCommand } from "./commands/prune.ts";
import { addQueueCommands } from "./commands/queue.ts";
import { addResumeCommand } from "./commands/resume.ts";
import { addRunCommands } from "./commands/run.ts";
import { addSearchCommand } from "./commands/search.ts";
import { addSelfDrivingCommands } from "./commands/self-driving.ts";
import { addSendCommand } from "./commands/send.ts";
import { addServeCommand } from "./commands/serve.ts";
import { addServiceCommands } from "./commands/service.ts";
import { addShowCommand } from "./commands/show.ts";
import { addTasksCommand } from "./commands/tasks.ts";
import { addTokenCommands } from "./commands/tokens.ts";
import { addTriggerCommands } from "./commands/triggers.ts";

export function createProgram(): Command {
  const program = new Command("throughline")
    .description("A self-hosted home for long-lived coding-agent chats.")
    .version(version)
    .option("--demo", "use a scripted model and a data folder of its own; no key is needed")
    .option("--json", "print JSON")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Add --help to see what it takes.")
    .exitOverride();
  addServeCommand(program);
  addSendCommand(program);
  addChatCommands(program);
  addQueueCommands(program);
  addShowCommand(program);
  addSearchCommand(program);
  addImportCommands(program);
  addExportCommand(program);
  addProjectCommands(program);
  addFileCommands(program);
  addRunCommands(program);
  addTasksCommand(program);
  addMergeCommands(program);
  addResumeCommand(program);
  addApprovalCommands(program);
  addBranchCommands(program);
  addCompareCommands(program);
  addMeterCommands(program);
  addForecastCommand(program);
  addKeepWarmCommand(program);
  addBudgetCommands(program);
  addSelfDrivingCommands(program);
  addMcpCommand(program);
  addAcpCommand(program);
  addTokenCommands(program);
  addDeviceCommands(program);
  addNodeCommands(program);
  addAccountCommands(program);
  addProviderCommands(program);
  addTriggerCommands(program);
  addCuratorCommands(program);
  addNotificationCommands(program);
  addServiceCommands(program);
  addBackupCommands(program);
  addPruneCommand(program);
  addDoctorCommand(program);
  addCompletionsCommand(program);
  return program;
}
