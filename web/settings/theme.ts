import { create } from "zustand";
import { load, save } from "../app/storage.ts";

export type Theme = "system" | "light" | "dark";

export const useTheme = create<Theme>(() => load<Theme>("theme") ?? "system");

export function setTheme(theme: Theme): void {
  save("theme", theme);
  useTheme.setState(theme);
  applyTheme();
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = useTheme.getState();
}
