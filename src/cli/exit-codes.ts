/** The code says how a turn ended. `refused` is for any command that did nothing. */
export const exitCodes = { done: 0, failed: 1, refused: 2, stopped: 3, interrupted: 4 } as const;
