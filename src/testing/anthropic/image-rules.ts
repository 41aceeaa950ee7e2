import { Refusal } from "../format.ts";
import { isObject } from "../json.ts";
import { IMAGE_LIMITS, type ModelLimits, STANDARD_CONTEXT } from "../models.ts";
import { readImageHeader } from "./image-header.ts";
import type { PlacedBlock, WireBlock } from "./request.ts";

const MEDIA_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];

export function base64SourceOf({ source }: WireBlock): { mediaType: string; data: string } | undefined {
  if (!isObject(source) || source.type !== "base64") return undefined;
  return { mediaType: String(source.media_type), data: String(source.data) };
}

export function checkImages(blocks: PlacedBlock[], limits: ModelLimits): void {
  const images = blocks.filter(({ block }) => block.type === "image");
  const maxCount = limits.contextTokens > STANDARD_CONTEXT ? IMAGE_LIMITS.countInLongContext : IMAGE_LIMITS.count;
  if (images.length > maxCount) throw new Refusal(`Too much media: ${images.length} images > ${maxCount}`);
  for (const { block, path } of images) {
    const source = base64SourceOf(block);
    const problem = source && problemWith(source.mediaType, source.data, images.length > IMAGE_LIMITS.many);
    if (problem) throw new Refusal(`${path}.image.source.base64: ${problem}`);
  }
}

function problemWith(mediaType: string, data: string, isOneOfMany: boolean): string | undefined {
  if (!MEDIA_TYPES.includes(mediaType)) return `media_type should be one of ${MEDIA_TYPES.join(", ")}`;
  if (data.length > IMAGE_LIMITS.base64Bytes) {
    return `image exceeds 10 MB maximum: ${data.length} bytes > ${IMAGE_LIMITS.base64Bytes} bytes`;
  }
  const header = readImageHeader(Buffer.from(data, "base64"));
  if (!header) return "Could not process image";
  if (header.mediaType !== mediaType) return `Image does not match the provided media type ${mediaType}`;
  const maxSide = isOneOfMany ? IMAGE_LIMITS.sidePixelsWhenMany : IMAGE_LIMITS.sidePixels;
  if (Math.max(header.width, header.height) <= maxSide) return undefined;
  const scope = isOneOfMany ? " for many-image requests" : "";
  return `At least one of the image dimensions exceed max allowed size${scope}: ${maxSide} pixels`;
}
