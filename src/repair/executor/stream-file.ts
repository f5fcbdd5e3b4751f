import { BLOCK } from '../../plan/blocks.js';
import type { Disk, OpenFile } from './disk.js';

/** A new file that is written from its start to its end, in pieces of any size. Close it after use. */
export class StreamFile {
  /** Where its last piece ends. */
  end = 0;
  private readonly open: OpenFile;
  private readonly chunk = Buffer.alloc(BLOCK);
  private chunkStart = 0;

  constructor(
    private readonly disk: Disk,
    file: string,
    { staysCached = true } = {},
  ) {
    this.open = disk.open(file);
    this.open.staysCached = staysCached;
  }

  /** What it leaves out before `position` is zeros. */
  write(bytes: Uint8Array, position = this.end): void {
    for (let done = 0; done < bytes.length;) {
      const at = (position + done) % BLOCK;
      if (position + done - at > this.chunkStart) {
        this.drain();
        this.chunkStart = position + done - at;
      }
      const piece = bytes.subarray(done, done + BLOCK - at);
      this.chunk.fill(0, Math.max(0, this.end - this.chunkStart), at).set(piece, at);
      this.end = position + (done += piece.length);
    }
  }

  sync(): void {
    this.drain();
    this.disk.sync(this.open);
  }

  close(): void {
    this.open.close();
  }

  private drain(): void {
    this.open.put({ position: this.chunkStart, bytes: this.chunk.subarray(0, this.end - this.chunkStart) });
  }
}
