import type { ListedModel } from "../../chat/model.ts";
import type { Endpoint } from "./endpoint.ts";

/** A kind of server that loads models itself, each with a window that may be far below the model's largest. */
export interface ModelServer {
  /** It drops what does not fit, and says nothing. */
  truncates: boolean;
  /** This says how to make the window larger. */
  remedy: string;
  isAt(root: Endpoint, signal: AbortSignal): Promise<boolean>;
  list(root: Endpoint): Promise<ListedModel[]>;
  /** Gives the window that the next request will have, loading the model if need be. */
  window(root: Endpoint, name: string, signal: AbortSignal): Promise<number | undefined>;
}
