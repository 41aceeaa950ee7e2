/** What a runtime sends beside a chat's messages, in bytes. The forecast's tests compare it with real requests. */
export interface Overhead {
  /** Every chat on the model starts with this much, so they share it in the cache. */
  sharedByAll: number;
  /** Every chat in the folder goes on with this much. */
  sharedInFolder: number;
  /** This much is the chat's own, and is sent anew after a summary. */
  own: number;
  /** This much is added when a session changes to the model from another. */
  onSwitch: number;
  perMessage: number;
  /** This share of the runtime's record of a summary is sent with the summary. */
  keptShare: number;
}

export const noOverhead: Overhead = {
  sharedByAll: 0,
  sharedInFolder: 0,
  own: 0,
  onSwitch: 0,
  perMessage: 0,
  keptShare: 0,
};

export function bytesOf(...texts: string[]): number {
  return texts.reduce((sum, text) => sum + Buffer.byteLength(JSON.stringify(text)), 0);
}
