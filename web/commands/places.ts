import {
  AlarmClock,
  Archive,
  ChartColumn,
  FolderPlus,
  House,
  Import,
  Settings,
  TextSearch,
  Trash2,
} from "lucide-react";

/** The palette and the keyboard shortcuts share this list. */
export const places = [
  { label: "Home", href: "/", icon: House, keys: "g h" },
  { label: "Search", href: "/search", icon: TextSearch, keys: "g f" },
  { label: "Usage", href: "/usage", icon: ChartColumn, keys: "g u" },
  { label: "Automation", href: "/automation", icon: AlarmClock, keys: "g o" },
  { label: "Settings", href: "/settings", icon: Settings, keys: "g s" },
  { label: "Archive", href: "/archive", icon: Archive, keys: "g a" },
  { label: "Trash", href: "/trash", icon: Trash2, keys: "g t" },
  { label: "Add a project", href: "/projects/new", icon: FolderPlus, keys: "g p" },
  { label: "Import chats", href: "/import", icon: Import, keys: "g i" },
];
