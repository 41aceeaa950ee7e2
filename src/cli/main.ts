#!/usr/bin/env node
import { CommanderError } from "commander";
import { Problem } from "../chat/problem.ts";
import { exitCodes } from "./exit-codes.ts";
import { hint } from "./hints.ts";
import { warn } from "./output.ts";
import { createProgram } from "./program.ts";

// A reader that has seen enough, such as `head`, is no fault. A running turn still gets to its end.
process.stdout.on("error", () => {});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof Problem) warn(`${error.detail}\n${hint(error.remedy)}`);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : exitCodes.refused;
}
