import { z } from "zod";
import { limits } from "./limits.ts";

/** A path from the project's folder. Where its links lead is checked when it is opened. */
export const FilePath = z
  .string()
  .max(limits.pathChars)
  .refine(
    (path) => !path.startsWith("/") && !path.split("/").includes("..") && !path.includes("\0"),
    "Give a path inside the project, with no leading / and no ..",
  );

export const FileEntry = z
  .object({
    name: z.string(),
    path: z.string(),
    kind: z.enum(["folder", "file", "closed"]).meta({
      description: "`closed` cannot be opened: a device, or a link that is broken or leads out of the project.",
    }),
  })
  .meta({ id: "FileEntry" });
export type FileEntry = z.infer<typeof FileEntry>;

export const FilePreview = z
  .object({
    path: z.string(),
    bytes: z.number(),
    kind: z.enum(["text", "image", "binary"]),
    text: z.string().nullable(),
    isCut: z.boolean().meta({ description: "`text` is only the file's start." }),
  })
  .meta({ id: "FilePreview" });
export type FilePreview = z.infer<typeof FilePreview>;
