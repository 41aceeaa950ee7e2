import type { Chat } from "../chat/chat.ts";
import type { Environment } from "../chat/config.ts";
import type { Model } from "../chat/model.ts";
import { Problem } from "../chat/problem.ts";
import type { Conversations } from "../library/host/types.ts";
import { streamOf } from "../library/stream.ts";
import { findConnection } from "../server/address.ts";
import { type Client, createClient, unwrap } from "../server/client.ts";
import { dataFolderOf } from "../setup/data-folder.ts";
import { RemoteCall } from "./remote-call.ts";

export interface ConnectOptions {
  /** `THROUGHLINE_URL` by default, or else the address of the server that runs on the data folder. */
  url?: string;
  /** `THROUGHLINE_TOKEN` by default, or else the data folder's token. */
  token?: string;
  /** `THROUGHLINE_DATA` by default, or else `~/.throughline`. */
  dataFolder?: string;
  /** `process.env` by default. */
  env?: Environment;
}

export interface RemoteThroughline {
  conversations: Conversations;
  /** Lists the models that can answer a host. */
  models(): Promise<Model[]>;
}

/** Gives the conversations of a running server. It holds nothing open, and looks for the server at each request. */
export function connectThroughline(options: ConnectOptions = {}): RemoteThroughline {
  const api = (): Promise<Client> => findClient(options);
  const routes = async (): Promise<Client["conversations"]> => (await api()).conversations;
  return {
    models: async () => (await unwrap((await routes()).models.$get({ query: {} }))).items,
    conversations: {
      stream: (call) => streamOf((emit) => new RemoteCall(api, call, emit).run()),
      record: async (key, change) => void (await unwrap((await routes()).record.$post({ json: { ...change, key } }))),
      close: async (key) => void (await unwrap((await routes()).close.$post({ json: { key } }))),
      chatOf: async (key) => (await unwrap((await routes()).chat.$get({ query: { key } }))).chat as Chat | null,
    },
  };
}

export async function findClient({ env = process.env, url, token, dataFolder }: ConnectOptions = {}): Promise<Client> {
  const folder = dataFolderOf({ ...env, THROUGHLINE_DATA: dataFolder ?? env.THROUGHLINE_DATA });
  const withToken = { ...env, THROUGHLINE_TOKEN: token ?? env.THROUGHLINE_TOKEN };
  const connection = await findConnection(folder, withToken, url ?? env.THROUGHLINE_URL);
  if (connection) return createClient(connection);
  const remedy = "Start one with `throughline serve`, or set THROUGHLINE_URL.";
  throw new Problem("unavailable", `No Throughline server runs on the data folder ${folder}.`, remedy);
}
