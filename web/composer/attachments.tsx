import { useMutation, useMutationState } from "@tanstack/react-query";
import { Camera, FileText, Paperclip, X } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useRef, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { FileBlock } from "../../src/chat/message.ts";
import { formatBytes } from "../../src/wording/amounts.ts";
import { describeUnreadable } from "../../src/wording/models.ts";
import { uploadFile } from "../api/client.ts";
import { useChat, useModels } from "../api/queries.ts";
import { isImage, urlOf } from "../conversation/attachments.tsx";
import { IconButton } from "../ui/button.tsx";
import { formatModel } from "../ui/format.ts";
import { isTouchScreen } from "../ui/keys.ts";
import { Spinner } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { addToDraft, changeDraft, draftOf } from "./draft.ts";

type Attach = (files: Iterable<File>) => void;

const statedLimits =
  `Images, PDFs and text files: up to ${limits.filesPerPrompt}, of ${formatBytes(limits.attachmentBytes)} each ` +
  `(text ${formatBytes(limits.attachedTextBytes)}). Images are scaled down to ${limits.imagePixels} px.`;

export function useUploads(chatId: string): { attach: Attach; uploading: File[] } {
  const mutationKey = ["upload", chatId];
  const { mutate } = useMutation({
    mutationKey,
    // Uploads run one at a time, so that files keep their order.
    scope: { id: "upload" },
    mutationFn: uploadFile,
    onSuccess: (file) => addToDraft(chatId, { text: "", files: [file] }),
  });
  const uploading = useMutationState({
    filters: { mutationKey, status: "pending" },
    select: ({ state }) => state.variables as File,
  });

  function attach(files: Iterable<File>): void {
    let room = limits.filesPerPrompt - draftOf(chatId).files.length - uploading.length;
    for (const file of files) {
      if (file.size > limits.attachmentBytes) showToast({ text: `${file.name} is too large.`, remedy: statedLimits });
      else if (room-- <= 0) showToast({ text: "This message can take no more files.", remedy: statedLimits });
      else mutate(file);
    }
  }
  return { attach, uploading };
}

export function DropTarget({ attach }: { attach: Attach }): ReactNode {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop") attach(event.dataTransfer.files);
    };
    const removed = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onDrag, removed);
    return () => removed.abort();
  }, [attach]);
  return (
    isOver && (
      <div className="pointer-events-none fixed inset-3 z-50 grid place-content-center rounded-xl border-2 border-dashed border-accent bg-canvas/90 p-6 text-center">
        <p className="text-lg font-semibold">Drop to attach</p>
        <p className="text-muted">{statedLimits}</p>
      </div>
    )
  );
}

export function AttachButtons({ attach }: { attach: Attach }): ReactNode {
  return (
    <>
      <Picker icon={Paperclip} label="Attach files" attach={attach} input={{ multiple: true }} />
      {isTouchScreen() && (
        <Picker
          icon={Camera}
          label="Take a photo"
          attach={attach}
          input={{ accept: "image/*", capture: "environment" }}
        />
      )}
    </>
  );
}

type PickerProps = ComponentProps<typeof IconButton> & { attach: Attach; input: ComponentProps<"input"> };

function Picker({ attach, input, ...button }: PickerProps): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton {...button} title={`${button.label}. ${statedLimits}`} onClick={() => picker.current?.click()} />
      <input
        {...input}
        ref={picker}
        hidden
        type="file"
        onChange={({ target }) => {
          attach(target.files ?? []);
          // Clearing the value makes choosing the same file again count as a change.
          target.value = "";
        }}
      />
    </>
  );
}

export function AttachedFiles({
  chatId,
  files,
  uploading,
}: {
  chatId: string;
  files: FileBlock[];
  uploading: File[];
}): ReactNode {
  const modelId = useChat(chatId).data?.model;
  const model = useModels().find(({ id }) => id === modelId);
  const unreadable = model && describeUnreadable(model, files, formatModel(model.id));
  if (files.length + uploading.length === 0) return null;
  const chip = "card flex h-9 max-w-56 items-center gap-2 px-1.5";
  return (
    <div className="space-y-1 px-3 pt-3">
      <ul aria-label="Attachments" className="flex max-h-20 flex-wrap gap-1.5 overflow-y-auto">
        {files.map((file) => (
          <li key={file.hash} className={chip}>
            {isImage(file) ? (
              <img src={urlOf(file)} alt="" className="size-6 rounded object-cover" />
            ) : (
              <FileText className="text-muted" />
            )}
            <span className="truncate">{file.name}</span>
            <IconButton
              small
              icon={X}
              label={`Remove ${file.name}`}
              onClick={() => changeDraft(chatId, { files: files.filter((each) => each !== file) })}
            />
          </li>
        ))}
        {uploading.map(({ name, lastModified }) => (
          <li key={name + lastModified} className={chip}>
            <Spinner label="Uploading" /> <span className="truncate">{name}</span>
          </li>
        ))}
      </ul>
      {unreadable ? (
        <p role="status" className="text-xs text-warn wrap-anywhere">
          {unreadable} Choose another model, or send it as it is.
        </p>
      ) : (
        <p className="text-xs text-muted">{statedLimits}</p>
      )}
    </div>
  );
}
