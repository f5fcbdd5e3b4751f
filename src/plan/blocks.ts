import fs from 'node:fs';
import type { ByteRange } from '../formats/journal.js';
import { ifPresent, onFile } from '../store/errors.js';
import { loadLibcForFiles } from '../store/libc.js';
import { openForReading } from '../store/open-files.js';
import { isAllZeros, readFully } from '../store/read.js';
import { crypto } from '../store/fingerprint.js';

export const PAGE = 4096;
export const BLOCK = 256 * PAGE;

/** Some of a file's bytes, from the start of a page. They are valid until the next block is asked for. */
export interface Block {
  position: number;
  bytes: Uint8Array;
}

/** A plan reads thousands of files, and new memory for each would cost more than the reads. */
const spare: Uint8Array[] = [];

export function roundUpToPage(bytes: number): number {
  return Math.ceil(bytes / PAGE) * PAGE;
}

/**
 * The blocks of these ranges of a file. What the file lacks reads as zeros. With `packed`, the ranges lie one after
 * the other in that part of the file. What is read for the last time leaves the page cache to the store.
 */
export function* readBlocks(
  file: string | undefined,
  ranges: readonly ByteRange[],
  packed?: ByteRange,
  isLastRead = false,
): Generator<Block> {
  const fd = file === undefined ? undefined : ifPresent(() => openForReading(file));
  const buffer = spare.pop() ?? new Uint8Array(BLOCK);
  try {
    let passed = 0;
    for (const [start, length] of ranges) {
      for (let position = start; position < start + length; position += BLOCK) {
        const bytes = buffer.subarray(0, Math.min(BLOCK, start + length - position));
        const stored =
          packed && packed[1] - passed < bytes.length ? bytes.subarray(0, Math.max(0, packed[1] - passed)) : bytes;
        const from = packed ? packed[0] + passed : position;
        const filled = fd === undefined ? 0 : onFile(file!, () => readFully(fd, stored, from));
        if (filled < bytes.length) bytes.fill(0, filled);
        passed += bytes.length;
        if (isLastRead && packed && fd !== undefined && bytes.length === BLOCK)
          loadLibcForFiles()?.dontNeed(fd, packed[0], Math.min(passed, packed[1]));
        yield { position, bytes };
      }
    }
  } finally {
    spare.push(buffer);
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** Chunks of any length as the blocks of a file of this size, cut short or filled up with zeros. */
export function* blocksOf(chunks: Iterable<Uint8Array>, size: number): Generator<Block> {
  const buffer = Buffer.allocUnsafe(Math.min(BLOCK, size));
  let position = 0;
  let filled = 0;
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length && position < size;) {
      const length = Math.min(BLOCK, size - position);
      const piece = chunk.subarray(at, at + length - filled);
      at += piece.length;
      if (piece.length < length) buffer.set(piece, filled);
      filled += piece.length;
      if (filled < length) continue;
      yield { position, bytes: piece.length === length ? piece : buffer.subarray(0, length) };
      position += length;
      filled = 0;
    }
  }
  for (; position < size; position += BLOCK, filled = 0)
    yield { position, bytes: buffer.fill(0, filled).subarray(0, Math.min(BLOCK, size - position)) };
}

/** The runs of pages, within `length` bytes, that pass a test. */
export function* pageRuns(length: number, test: (start: number, end: number) => boolean): Generator<[number, number]> {
  const passes = (at: number) => at < length && test(at, Math.min(length, at + PAGE));
  for (let start = 0; start < length; start += PAGE) {
    let end = start;
    while (passes(end)) end += PAGE;
    if (end > start) yield [start, Math.min(end, length)];
    start = end;
  }
}

/** The parts of a block that take space on disk: its pages that are not all zeros. */
export function* dataOf({ position, bytes }: Block): Generator<Block> {
  if (isAllZeros(bytes)) return;
  for (const [start, end] of pageRuns(bytes.length, (from, to) => !isAllZeros(bytes, from, to)))
    yield { position: position + start, bytes: bytes.subarray(start, end) };
}

/** Pages are hashed several at a time, each after its position, since a call costs as much as half a page does. */
const HASHED = new Uint8Array(16 * (PAGE + 20));

/** Leaves out pages of zeros, of which a store's files mostly consist. */
export class Digest {
  private readonly hash = crypto().createHash('sha256');

  add({ position, bytes }: Block): void {
    let length = 0;
    for (let at = isAllZeros(bytes) ? bytes.length : 0; at < bytes.length; at += PAGE) {
      const end = Math.min(bytes.length, at + PAGE);
      if (isAllZeros(bytes, at, end)) continue;
      if (length + PAGE + 20 > HASHED.length) {
        this.hash.update(HASHED.subarray(0, length));
        length = 0;
      }
      const label = `${position + at}:`;
      for (let i = 0; i < label.length; i++) HASHED[length++] = label.charCodeAt(i);
      HASHED.set(new Uint8Array(bytes.buffer, bytes.byteOffset + at, end - at), length);
      length += end - at;
    }
    if (length > 0) this.hash.update(HASHED.subarray(0, length));
  }

  end(): string {
    return this.hash.digest('hex');
  }
}

/** The `sha256` that a journal has for these blocks. */
export function digestOf(blocks: Iterable<Block>): string {
  const digest = new Digest();
  for (const block of blocks) digest.add(block);
  return digest.end();
}
