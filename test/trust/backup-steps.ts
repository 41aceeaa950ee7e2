import { backUp } from "../../src/operations/backups.ts";
import { makeDataFolder } from "../../src/setup/data-folder.ts";
import { restore } from "../../src/setup/restore.ts";
import { keysInFolder } from "../../src/setup/secrets.ts";

// These do the work of `throughline backup` and `throughline restore`, for tests that are not about the commands.

export async function backUpInside({ env }, to = undefined) {
  const { THROUGHLINE_DATA: dataFolder, THROUGHLINE_DATABASE_URL: databaseUrl } = env;
  return (await backUp({ dataFolder, databaseUrl, keys: keysInFolder(dataFolder, env) }, {}, to)).path;
}

export const restoreInside = ({ env }, backup) => restore(backup, makeDataFolder(env.THROUGHLINE_DATA), env);
