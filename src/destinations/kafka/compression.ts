import { promisify } from "node:util";
import zlib from "node:zlib";
import type * as Kafkajs from "kafkajs";
import { loadClient } from "../client-packages.js";

// kafkajs reads only gzip.

/** Java's clients put this header before Snappy's blocks, with two version numbers after it. Others send one bare block. */
const SNAPPY_STREAM = Buffer.from("\x82SNAPPY\0", "latin1");
const SNAPPY_STREAM_HEAD_BYTES = 16;

function snappyBlocks(data: Buffer): Buffer[] {
  if (!data.subarray(0, SNAPPY_STREAM.length).equals(SNAPPY_STREAM)) return [data];
  const blocks = [];
  for (let at = SNAPPY_STREAM_HEAD_BYTES; at < data.length; at += 4 + data.readUInt32BE(at))
    blocks.push(data.subarray(at + 4, at + 4 + data.readUInt32BE(at)));
  return blocks;
}

export async function decompressSnappy(data: Buffer): Promise<Buffer> {
  const { uncompressSync } = await loadClient("snappy", () => import("snappy"));
  return Buffer.concat(snappyBlocks(data).map((block) => uncompressSync(block, { asBuffer: true }) as Buffer));
}

async function decompressLz4(data: Buffer): Promise<Buffer> {
  const { decompressFrame } = await loadClient("lz4-napi", () => import("lz4-napi"));
  return decompressFrame(data);
}

function decompressZstd(data: Buffer): Promise<Buffer> {
  const { zstdDecompress } = zlib as { zstdDecompress?: typeof zlib.gunzip };
  if (!zstdDecompress) throw new Error("The topic is compressed with zstd, which needs Node 22.15 or later.");
  return promisify(zstdDecompress)(data);
}

/** Fills the gaps in kafkajs's table of codecs. A codec that the host has put there stays. */
export function addDecompressors({ CompressionCodecs, CompressionTypes }: Omit<typeof Kafkajs, "default">): void {
  const ours = [
    [CompressionTypes.Snappy, decompressSnappy],
    [CompressionTypes.LZ4, decompressLz4],
    [CompressionTypes.ZSTD, decompressZstd],
  ] as const;
  for (const [type, decompress] of ours) {
    try {
      CompressionCodecs[type]();
    } catch (notImplemented) {
      CompressionCodecs[type] = () => ({ decompress, compress: () => Promise.reject(notImplemented) });
    }
  }
}
