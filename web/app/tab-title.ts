import { useEffect } from "react";
import { useChats } from "../api/queries.ts";

/** Led by the number of chats that wait for an answer, so that a tab in the background can call the user back. */
export function useTabTitle(title: string): void {
  const waiting = useChats().data?.filter(({ status }) => status === "waiting").length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · Throughline`;
  }, [title, waiting]);
}
