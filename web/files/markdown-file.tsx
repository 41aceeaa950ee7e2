import { type ReactNode, useEffect, useMemo, useRef } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { RelativeAddresses } from "../markdown/links.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import type { Place } from "./place.ts";
import { rawAddressOf, usePreview } from "./preview.ts";
import { fragmentOf, resolvePath, slugOf } from "./relative-path.ts";

/** Links and images resolve within the project, and nothing is fetched from elsewhere. */
export function MarkdownFile({ place, path, text }: { place: Place; path: string; text: string }): ReactNode {
  const [here] = useLocation();
  const heading = useSearchParams()[0].get("heading");
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => scrollToHeading(box.current, heading), [heading]);
  const addresses = useMemo(
    (): RelativeAddresses => ({
      link(href, children) {
        const [file, heading] = [resolvePath(path, href), fragmentOf(href)];
        if (file === null) return null;
        const to = `${here}?${new URLSearchParams({ file, ...(heading && { heading }) })}`;
        // A second click does not change the URL, but must still scroll to the target.
        return (
          <Link href={to} title={file} onClick={() => file === path && scrollToHeading(box.current, heading)}>
            {children}
          </Link>
        );
      },
      image(href, alt, fallback) {
        const file = resolvePath(path, href);
        return file ? <ProjectImage place={place} path={file} alt={alt} fallback={fallback} /> : null;
      },
    }),
    [place, path, here],
  );
  return (
    <div ref={box} className="p-4">
      <RelativeAddresses value={addresses}>
        <Markdown text={text} />
      </RelativeAddresses>
    </div>
  );
}

function scrollToHeading(box: HTMLElement | null, slug: string | null): void {
  const headings = [...(box?.querySelectorAll("h2, h3, h4, h5, h6") ?? [])];
  headings.find(({ textContent }) => slugOf(textContent) === slug)?.scrollIntoView();
}

function ProjectImage(props: { place: Place; path: string; alt: string; fallback: ReactNode }): ReactNode {
  const { place, path, alt, fallback } = props;
  const { data: file, isPending } = usePreview(place, path);
  if (isPending) return null;
  if (file?.kind === "image") return <img src={rawAddressOf(place, path)} alt={alt} className="inline max-w-full" />;
  if (!file?.text || file.isCut || !/\.svg$/i.test(path)) return fallback;
  // The server never serves SVG as an image, since it may hold a script. In an <img> it can run and fetch nothing.
  return <img src={`data:image/svg+xml,${encodeURIComponent(file.text)}`} alt={alt} className="inline max-w-full" />;
}
