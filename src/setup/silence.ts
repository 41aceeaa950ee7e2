import type { Logger } from "../engine/services.ts";

export const silence: Logger = { info() {}, error() {} };
