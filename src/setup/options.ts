import { Config, type Environment } from "../chat/config.ts";
import { parse } from "../chat/problem.ts";
import { readConfig } from "./config-file.ts";
import { dataFolderOf, makeDataFolder } from "./data-folder.ts";

export interface ResolvedOptions {
  config: Config;
  env: Environment;
  dataFolder: string;
  demo?: boolean;
}

/** Fills in whatever was not given, and makes the data folder. */
export function resolveOptions(given: Partial<ResolvedOptions>): ResolvedOptions {
  const { env = process.env, demo } = given;
  const dataFolder = makeDataFolder(given.dataFolder ?? dataFolderOf(env));
  return { env, dataFolder, demo, config: given.config ? parse(Config, given.config) : readConfig(dataFolder) };
}
