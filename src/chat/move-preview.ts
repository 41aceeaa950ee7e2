import { z } from "zod";

const FileGroup = z.object({
  path: z.string().meta({ description: "A file or, with a slash at the end, files in a folder." }),
  files: z.number(),
  bytes: z.number(),
});
export type FileGroup = z.infer<typeof FileGroup>;

const Staying = z.object({
  what: z.string().meta({ description: "A sentence that says what stays, and where." }),
  files: z.array(FileGroup),
});
export type Staying = z.infer<typeof Staying>;

export const MovePreview = z
  .object({
    files: z.array(FileGroup).meta({ description: "What is copied into the new project's folder." }),
    comes: z.array(z.string()).meta({ description: "What else comes along, such as a budget." }),
    stays: z.array(Staying),
  })
  .meta({ id: "MovePreview" });
export type MovePreview = z.infer<typeof MovePreview>;
