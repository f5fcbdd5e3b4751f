import { once } from 'node:events';

/** Output is gathered up to this many characters. */
const FULL = 1 << 16;

/** Writes many lines to a stream in few calls, and no faster than its reader takes them. */
export class LineWriter {
  private pending = '';
  private failure: Error | undefined;
  private readonly onError = (error: Error) => (this.failure ??= error);

  constructor(private readonly stream: NodeJS.WritableStream) {
    stream.on('error', this.onError);
  }

  /** True if it is time to `flush`. */
  add(line: string): boolean {
    this.pending += `${line}\n`;
    return this.pending.length >= FULL;
  }

  /** Rejects with an `OutputFailure` if the stream has failed. */
  async flush(): Promise<void> {
    const text = this.pending;
    this.pending = '';
    // Node takes a short write to a file for a whole one. A second write is what shows that the disk is full.
    for (const part of text === '' ? [] : [text.slice(0, -1), '\n']) {
      if (!this.failure && !this.stream.write(part)) await once(this.stream, 'drain').catch(this.onError);
    }
    if (this.failure) throw new OutputFailure(this.failure);
  }

  close(): void {
    this.stream.off('error', this.onError);
  }
}

export class OutputFailure extends Error {
  /** The reader has gone, as `head` does. */
  readonly isClosedPipe: boolean;

  constructor({ code, message }: NodeJS.ErrnoException) {
    const isFull = code === 'ENOSPC' || code === 'EDQUOT';
    super(`Cannot write the output: ${isFull ? 'the disk is full' : message}. What was written is incomplete.`);
    this.isClosedPipe = code === 'EPIPE';
  }
}
