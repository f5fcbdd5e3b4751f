import fs from 'node:fs';
import { viewOf } from '../formats/bytes.js';
import { onFile } from './errors.js';
import { openForReading, readFully } from './read.js';

const WINDOW_SIZE = 1 << 20;

/** A stretch of one file in a reused buffer, moved along with large sequential reads. */
export class FileWindow {
  bytes = Buffer.allocUnsafeSlow(WINDOW_SIZE);
  view = viewOf(this.bytes);
  /** The file positions of the first byte held and of the one after the last. */
  start = 0;
  end = 0;
  private file = '';
  private fd: number | undefined;

  open(file: string): void {
    this.close();
    this.fd = openForReading(file);
    this.file = file;
  }

  /** Brings `length` bytes at `position` into `bytes`, and returns their index there. Past the file they are zeros. */
  hold(position: number, length: number): number {
    if (position < this.start || position + length > this.end) this.load(position, length);
    return position - this.start;
  }

  private load(position: number, length: number): void {
    if (length > this.bytes.length) {
      this.bytes = Buffer.allocUnsafeSlow(length);
      this.view = viewOf(this.bytes);
    }
    const target = this.bytes.subarray(0, Math.max(length, WINDOW_SIZE));
    const filled = onFile(this.file, () => readFully(this.fd!, target, position));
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
