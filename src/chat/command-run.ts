import { z } from "zod";
import { RunCommand } from "./project.ts";

const Port = z.object({
  port: z.number(),
  host: z.string().nullable().meta({ description: "The one address that it listens on. Null means all." }),
  isLoopbackOnly: z.boolean().meta({ description: "Only the server's own machine can reach it." }),
});
export type Port = z.infer<typeof Port>;

export const CommandRun = z
  .object({
    ...RunCommand.shape,
    status: z
      .enum(["idle", "running", "done", "failed", "stopped"])
      .meta({ description: "`idle` has not run in this chat's folder since the server started." }),
    exitCode: z.number().nullable(),
    cause: z.string().nullable().meta({ description: "Why it failed, or why the server stopped it." }),
    startedAt: z.string().nullable(),
    endedAt: z.string().nullable(),
    ports: z.array(Port),
  })
  .meta({ id: "CommandRun" });
export type CommandRun = z.infer<typeof CommandRun>;

export const RunOutput = z
  .object({
    run: CommandRun,
    text: z.string().meta({ description: "Plain text, without colours." }),
    next: z.number().meta({ description: "Pass it as `after` to get only what follows." }),
  })
  .meta({ id: "RunOutput" });
export type RunOutput = z.infer<typeof RunOutput>;
