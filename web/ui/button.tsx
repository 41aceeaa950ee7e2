import { clsx } from "clsx";
import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

const looks = {
  primary: "bg-accent font-medium text-on-accent hover:bg-accent/90",
  outline: "border border-edge bg-raised font-medium hover:bg-fill",
  quiet: "text-muted hover:bg-fill hover:text-ink aria-expanded:bg-fill aria-pressed:text-accent",
};
type Look = keyof typeof looks;

const shape = "inline-flex items-center justify-center gap-1.5 rounded-md whitespace-nowrap disabled:opacity-40";

/** The class is exported so that a link can look like a button. */
export function buttonClass(look: Look): string {
  return clsx(shape, looks[look], "h-8 pointer-coarse:h-9", look === "quiet" ? "px-2" : "px-3");
}

type ButtonProps = ComponentProps<"button"> & { look?: Look };

export function Button({ look = "outline", className, ...rest }: ButtonProps): ReactNode {
  return <button type="button" className={clsx(buttonClass(look), className)} {...rest} />;
}

type IconButtonProps = ButtonProps & { icon: LucideIcon; label: string; small?: boolean };

export function IconButton({
  icon: Icon,
  label,
  small,
  look = "quiet",
  className,
  ...rest
}: IconButtonProps): ReactNode {
  const size = small ? "size-6 pointer-coarse:size-8" : "size-8 pointer-coarse:size-9";
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={clsx(shape, looks[look], size, "shrink-0", className)}
      {...rest}
    >
      <Icon className={clsx(small && "size-3.5")} />
    </button>
  );
}
