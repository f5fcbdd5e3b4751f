import fs from 'node:fs';
import { plainBuffer, type ChecksumBuffer } from '../formats/crc32-folding.js';
import { onFile } from './errors.js';
import { openForReading, readFully } from './read.js';

export const WINDOW_SIZE = 1 << 20;

/** A stretch of one file in a reused buffer, moved along with large sequential reads. */
export class FileWindow {
  /** It holds the stretch from its first byte on. */
  buffer: ChecksumBuffer;
  /** The file positions of the first byte held and of the one after the last. */
  start = 0;
  end = 0;
  /** For a record that does not fit the usual buffer. */
  private large: ChecksumBuffer | undefined;
  private file = '';
  private fd: number | undefined;

  constructor(
    private readonly usual = plainBuffer(WINDOW_SIZE),
    private readonly onRead?: (bytes: number) => void,
  ) {
    this.buffer = usual;
  }

  open(file: string): void {
    this.close();
    this.fd = openForReading(file);
    this.file = file;
  }

  /** Brings `length` bytes at `position` into `buffer`, and returns their index there. Past the file they are zeros. */
  hold(position: number, length: number): number {
    if (position < this.start || position + length > this.end) this.load(position, length);
    return position - this.start;
  }

  private load(position: number, length: number): void {
    if (length > WINDOW_SIZE && length > (this.large?.bytes.length ?? 0)) this.large = plainBuffer(length);
    this.buffer = length > WINDOW_SIZE ? this.large! : this.usual;
    const target = this.buffer.bytes.subarray(0, Math.max(length, WINDOW_SIZE));
    const filled = onFile(this.file, () => readFully(this.fd!, target, position));
    this.onRead?.(filled);
    const held = Math.max(filled, length);
    target.fill(0, filled, held);
    this.start = position;
    this.end = position + held;
  }

  close(): void {
    if (this.fd !== undefined) fs.closeSync(this.fd);
    this.fd = undefined;
    this.start = this.end = 0;
  }
}
