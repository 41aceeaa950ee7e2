import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "./button.tsx";
import { showError } from "./toasts.tsx";

export function CopyButton({ label, text }: { label: string; text: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  return (
    <IconButton
      small
      icon={isCopied ? Check : Copy}
      label={isCopied ? "Copied" : label}
      onClick={() => copy(text).then(() => setCopied(true), showError)}
      onBlur={() => setCopied(false)}
    />
  );
}

async function copy(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A server on the home network is often plain HTTP, where browsers offer only the old way.
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
  document.removeEventListener("copy", fill);
}
