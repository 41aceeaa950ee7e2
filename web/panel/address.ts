/** The open tab is a part of the address, so that links, a reload and the back button all work. */
export const panelTabs = ["review", "run", "terminal", "merge", "files"] as const;
export type PanelTab = (typeof panelTabs)[number];

export function panelHref(chatId: string, tab: PanelTab, params?: Record<string, string>): string {
  return `/chats/${chatId}/${tab}${params ? `?${new URLSearchParams(params)}` : ""}`;
}
