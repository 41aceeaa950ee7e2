import { useEffect } from "react";
import { useChats } from "../api/queries.ts";

/** The title starts with the number of waiting chats, so that a background tab can get the user's attention. */
export function useTabTitle(title: string): void {
  const waiting = useChats().data?.filter(({ status }) => status === "waiting").length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · Throughline`;
  }, [title, waiting]);
}
