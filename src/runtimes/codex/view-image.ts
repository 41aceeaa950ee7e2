import { z } from "zod";
import { read } from "../tools/read.ts";
import { defineTool } from "../tools/tool.ts";

/** It has the name and the argument of Codex's own, which its models know. */
export const viewImage = defineTool({
  name: "view_image",
  description: "Shows an image file. In a script it gives a data URL: pass that to `image`.",
  input: z.object({ path: z.string().min(1) }),
  prepare: ({ path }, workplace) => read.prepare({ file_path: path }, workplace),
});
