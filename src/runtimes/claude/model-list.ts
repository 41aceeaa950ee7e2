import type { ListedModel } from "../../chat/model.ts";
import { FailureError, failureOf } from "../failure.ts";
import type { Account } from "../runtime.ts";
import { askBinary } from "./account-report.ts";
import type { ClaudeConfig } from "./config.ts";

/** Asks the binary for the models that its own picker shows to this account. It tells neither windows nor prices. */
export async function listClaudeModels(config: ClaudeConfig, account: Account): Promise<ListedModel[]> {
  const rows = await askBinary(config, account, (query) => query.supportedModels()).catch((error) => {
    throw new FailureError(failureOf(error));
  });
  // A row's value is an alias, and a suffix such as [1m] is an option of the binary's.
  return rows.map(({ value, resolvedModel = value }) => ({ name: resolvedModel.replace(/\[.*\]$/, ""), vision: true }));
}
