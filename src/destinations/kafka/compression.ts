import { promisify } from "node:util";
import zlib from "node:zlib";
import type * as Kafkajs from "kafkajs";

// kafkajs reads only gzip. Snappy and LZ4 both describe their output as literal bytes and repeats of earlier ones.

const MAX_BATCH_BYTES = 2 ** 28;
/** Java's clients put this header before Snappy's blocks, with two version numbers after it. Others send one bare block. */
const SNAPPY_STREAM = Buffer.from("\x82SNAPPY\0", "latin1");
const SNAPPY_STREAM_HEAD_BYTES = 16;
const LZ4_MAGIC = 0x184d2204;
const LZ4_FLAGS = { dictionary: 0x01, contentSize: 0x08, blockChecksums: 0x10 };
const LZ4_UNCOMPRESSED = 2 ** 31;

const damaged = (): Error => new Error("A compressed batch of records is damaged.");

class Output {
  #bytes = Buffer.allocUnsafe(2 ** 16);
  length = 0;

  #reserve(count: number): void {
    const needed = this.length + count;
    if (needed > MAX_BATCH_BYTES) throw new Error(`A batch of records holds more than ${MAX_BATCH_BYTES} bytes.`);
    if (needed > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], Math.min(2 * needed, MAX_BATCH_BYTES));
  }

  /** Gives the position in `source` after the bytes that it took. */
  append(source: Buffer, at: number, count: number): number {
    if (at + count > source.length) throw damaged();
    this.#reserve(count);
    this.length += source.copy(this.#bytes, this.length, at, at + count);
    return at + count;
  }

  /** A repeat may overlap the bytes that it makes, so it is copied byte by byte. */
  repeat(distance: number, count: number): void {
    if (distance === 0 || distance > this.length) throw damaged();
    this.#reserve(count);
    const bytes = this.#bytes;
    for (let at = this.length; at < this.length + count; at++) bytes[at] = bytes[at - distance] as number;
    this.length += count;
  }

  result(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }
}

function readSnappyBlock(block: Buffer, output: Output): void {
  let at = 0;
  const number = (bytes: number): number => {
    at += bytes;
    return block.readUIntLE(at - bytes, bytes);
  };
  let end = output.length;
  for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
    byte = number(1);
    end += (byte & 0x7f) * scale;
  }
  while (at < block.length) {
    const tag = number(1);
    const [kind, upper] = [tag & 3, tag >> 2];
    if (kind === 0) {
      const count = 1 + (upper < 60 ? upper : number(upper - 59));
      at = output.append(block, at, count);
    } else if (kind === 1) output.repeat((upper >> 3) * 256 + number(1), 4 + (upper & 7));
    else output.repeat(number(kind === 2 ? 2 : 4), 1 + upper);
  }
  if (output.length !== end) throw damaged();
}

export function decompressSnappy(data: Buffer): Buffer {
  const output = new Output();
  if (!data.subarray(0, SNAPPY_STREAM.length).equals(SNAPPY_STREAM)) readSnappyBlock(data, output);
  else {
    for (let at = SNAPPY_STREAM_HEAD_BYTES; at < data.length; at += 4 + data.readUInt32BE(at))
      readSnappyBlock(data.subarray(at + 4, at + 4 + data.readUInt32BE(at)), output);
  }
  return output.result();
}

function readLz4Block(block: Buffer, output: Output): void {
  let at = 0;
  const extended = (short: number): number => {
    let count = short;
    for (let byte = short === 15 ? 255 : 0; byte === 255; count += byte) byte = block.readUInt8(at++);
    return count;
  };
  while (at < block.length) {
    const token = block.readUInt8(at++);
    const literals = extended(token >> 4);
    at = output.append(block, at, literals);
    if (at === block.length) return;
    const distance = block.readUInt16LE(at);
    at += 2;
    output.repeat(distance, 4 + extended(token & 15));
  }
}

export function decompressLz4(frame: Buffer): Buffer {
  const flags = frame.readUInt8(4);
  if (frame.readUInt32LE(0) !== LZ4_MAGIC || flags & LZ4_FLAGS.dictionary) throw damaged();
  const output = new Output();
  for (let at = flags & LZ4_FLAGS.contentSize ? 15 : 7; frame.readUInt32LE(at) !== 0; ) {
    const word = frame.readUInt32LE(at);
    const size = word % LZ4_UNCOMPRESSED;
    if (word >= LZ4_UNCOMPRESSED) output.append(frame, at + 4, size);
    else readLz4Block(frame.subarray(at + 4, at + 4 + size), output);
    at += 4 + size + (flags & LZ4_FLAGS.blockChecksums ? 4 : 0);
  }
  return output.result();
}

function decompressZstd(data: Buffer): Promise<Buffer> {
  const { zstdDecompress } = zlib as { zstdDecompress?: typeof zlib.gunzip };
  if (!zstdDecompress) throw new Error("The topic is compressed with zstd, which needs Node 22.15 or later.");
  return promisify(zstdDecompress)(data, { maxOutputLength: MAX_BATCH_BYTES });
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
