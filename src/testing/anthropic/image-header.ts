interface ImageHeader {
  mediaType: string;
  width: number;
  height: number;
}

/** Reads the type and size of a JPEG, PNG, GIF or WebP image, and gives `undefined` for anything else. */
export function readImageHeader(bytes: Buffer): ImageHeader | undefined {
  const start = bytes.toString("latin1", 0, 16);
  try {
    if (start.startsWith("\x89PNG\r\n\x1a\n")) {
      return { mediaType: "image/png", width: bytes.readUInt32BE(16), height: bytes.readUInt32BE(20) };
    }
    if (start.startsWith("GIF8")) {
      return { mediaType: "image/gif", width: bytes.readUInt16LE(6), height: bytes.readUInt16LE(8) };
    }
    if (start.startsWith("\xff\xd8\xff")) return readJpeg(bytes);
    if (start.startsWith("RIFF") && start.startsWith("WEBP", 8)) return readWebp(bytes, start.slice(12));
  } catch (error) {
    // A truncated file makes a read run past the end.
    if (!(error instanceof RangeError)) throw error;
  }
  return undefined;
}

const START_OF_FRAME = new Set([0xc0, 0xc1, 0xc2, 0xc3, 0xc5, 0xc6, 0xc7, 0xc9, 0xca, 0xcb, 0xcd, 0xce, 0xcf]);

function readJpeg(bytes: Buffer): ImageHeader {
  let offset = 2;
  for (;;) {
    const marker = bytes.readUInt8(offset + 1);
    if (START_OF_FRAME.has(marker)) {
      return { mediaType: "image/jpeg", width: bytes.readUInt16BE(offset + 7), height: bytes.readUInt16BE(offset + 5) };
    }
    const isPadding = marker === 0xff;
    offset += isPadding ? 1 : 2 + bytes.readUInt16BE(offset + 2);
  }
}

function readWebp(bytes: Buffer, variant: string): ImageHeader {
  const mediaType = "image/webp";
  if (variant === "VP8X") return { mediaType, width: bytes.readUIntLE(24, 3) + 1, height: bytes.readUIntLE(27, 3) + 1 };
  if (variant === "VP8L") {
    const packed = bytes.readUInt32LE(21);
    return { mediaType, width: (packed & 0x3fff) + 1, height: ((packed >> 14) & 0x3fff) + 1 };
  }
  return { mediaType, width: bytes.readUInt16LE(26) & 0x3fff, height: bytes.readUInt16LE(28) & 0x3fff };
}
