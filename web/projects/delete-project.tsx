import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import type { Project } from "../../src/chat/project.ts";
import { api, unwrap } from "../api/client.ts";
import { showErased } from "../chats/empty-trash.tsx";
import { Button } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { Checkbox } from "../ui/form.tsx";

export function DeleteProject({ project: { id, name, kind, path } }: { project: Project }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const [withFiles, setWithFiles] = useState(false);
  async function run(): Promise<void> {
    const query = { files: withFiles ? "delete" : "keep" } as const;
    showErased(await unwrap(api.projects[":id"].$delete({ param: { id }, query })));
    navigate("/");
  }
  return (
    <div className="border-t pt-4">
      <Button className="text-bad" onClick={() => setAsking(true)}>
        Delete this project
      </Button>
      {isAsking && (
        <ConfirmDialog title="Delete this project?" action="Delete for good" run={run} onClose={() => setAsking(false)}>
          <p>
            All chats of {name} are erased, archived and deleted ones too. This cannot be undone.
            {kind === "folder" && " Its folder is left as it is."}
          </p>
          {kind !== "folder" && (
            <Checkbox label="Also delete its folder" hint={path} checked={withFiles} onChange={setWithFiles} />
          )}
        </ConfirmDialog>
      )}
    </div>
  );
}
