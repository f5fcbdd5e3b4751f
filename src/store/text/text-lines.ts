import { isAscii } from 'node:buffer';
import fs from 'node:fs';
import { CHARSET_SAMPLE_SIZE, charsetOf } from '../../formats/charset.js';
import { badOption, MqstoreError } from '../../formats/errors.js';
import { LineSplitter } from '../../formats/line-splitter.js';
import { HEAD_SIZE, isBinary, isGzip, packingOf } from '../../formats/text-kind.js';
import { gunzip, peek, unlessAborted, withoutLeadingZeros, type Chunks } from './byte-stream.js';
import { errnoOf, explain } from '../errors.js';
import { statOf } from '../read.js';
import type { Progress } from '../scan/options.js';
import { Turns } from '../turns.js';

const READ_SIZE = 1 << 20;
/** A string of this size is still allocated in V8's young generation, where it is freed soon and cheaply. */
const BATCH_SIZE = 60 << 10;

/** The path of a log, or its content in pieces of any size, line ends included. Either may be gzipped. */
export type TextSource = string | AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;

export interface TextOptions {
  /** The log's charset, such as `gbk` or `utf-16le`. By default it is detected. */
  charset?: string;
  signal?: AbortSignal;
  /** Counts bytes as they are stored, before any unpacking. `bytesTotal` is 0 for a stream. */
  onProgress?: (progress: Progress) => void;
}

/**
 * A text log as batches of lines, in bounded memory. Blank lines are kept, so that lines can be numbered.
 * A long line loses its middle (see `CUT_MARK`), and any part of a line that is kept must be `detached`.
 */
export class TextLines implements AsyncIterable<string[]> {
  /** Once the lines have been read: a sentence that says why they ended early, if they did. */
  incomplete: string | undefined;

  private readonly name: string;

  constructor(
    private readonly source: TextSource,
    private readonly options: TextOptions = {},
    private readonly splitter: Pick<LineSplitter, 'push' | 'end'> = new LineSplitter(),
  ) {
    this.name = typeof source === 'string' ? source : 'The input';
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<string[], void> {
    const stored = this.storedBytes();
    try {
      const bytes = await this.unpacked(stored);
      // UTF-16 with no mark may begin with a NUL of its own.
      const { head, all } = await peek(this.options.charset ? bytes : withoutLeadingZeros(bytes), HEAD_SIZE);
      this.requireText(head.subarray(0, HEAD_SIZE));
      const { splitter } = this;
      const turns = new Turns(this.options.signal);
      for await (const text of decoded(all, this.options.charset)) {
        if (turns.isOver) await turns.pass();
        yield splitter.push(text);
      }
      yield splitter.end();
    } catch (error) {
      if (errnoOf(error) && typeof this.source === 'string') (error as NodeJS.ErrnoException).path ??= this.source;
      throw explain(error);
    } finally {
      await stored.return();
    }
  }

  private async *storedBytes(): Chunks {
    const { signal, onProgress } = this.options;
    signal?.throwIfAborted();
    const { pieces, size } = this.open();
    let bytesDone = 0;
    try {
      for (;;) {
        const next = await unlessAborted(pieces.next(), signal);
        if (next.done) return;
        const chunk = bytesOf(next.value);
        yield chunk;
        bytesDone += chunk.length;
        onProgress?.({ bytesDone, bytesTotal: size && Math.max(size, bytesDone) });
      }
    } finally {
      // Not awaited: a stream that has stalled closes only after the read that it owes.
      Promise.resolve(pieces.return?.()).catch(() => undefined);
    }
  }

  private open(): { pieces: AsyncIterator<unknown> | Iterator<unknown>; size: number } {
    const { source } = this;
    if (typeof source !== 'string') {
      const given = Object(source) as Partial<AsyncIterable<unknown> & Iterable<unknown>>;
      const pieces = given[Symbol.asyncIterator]?.() ?? given[Symbol.iterator]?.();
      if (!pieces) throw badSource();
      return { pieces, size: 0 };
    }
    const stat = source.includes('\0') ? undefined : statOf(source);
    if (!stat) throw new MqstoreError('file-not-found', `There is no file ${source}. Check the path.`);
    if (stat.isDirectory()) throw new MqstoreError('not-a-log', `${source} is a folder. Give one file in it.`);
    const pieces = fs.createReadStream(source, { highWaterMark: READ_SIZE })[Symbol.asyncIterator]();
    return { pieces, size: stat.isFile() ? stat.size : 0 };
  }

  private async unpacked(stored: Chunks): Promise<Chunks> {
    const { head, all } = await peek(stored, 2);
    if (!isGzip(head)) return all;
    return gunzip(all, (fault) => {
      this.incomplete =
        fault === 'truncated'
          ? 'The gzip data is cut short. Only the lines before the cut were read.'
          : 'The gzip data is damaged. Reading stopped where that came to light, and the last lines may be garbled.';
    });
  }

  private requireText(head: Buffer): void {
    if (head.length === 0 && this.incomplete) {
      throw new MqstoreError('not-a-log', `${this.name} is a broken gzip file, and gave no text. Copy it again.`);
    }
    if (decoderOf(this.options.charset ?? charsetOf(head)).encoding.startsWith('utf-16')) return;
    const packing = packingOf(head);
    if (packing) {
      const advice = `Unpack it first, or pipe it in through \`${packing.unpack}\`.`;
      throw new MqstoreError('not-a-log', `${this.name} holds ${packing.kind} data, not plain text. ${advice}`);
    }
    if (isBinary(head)) {
      const advice = 'Give a text file, plain or gzipped: UTF-8, or UTF-16 with a byte order mark.';
      throw new MqstoreError('not-a-log', `${this.name} holds binary data. ${advice}`);
    }
  }
}

/** The charset is chosen once, where ASCII ends, which in a log may be far in. */
async function* decoded(chunks: Chunks, charset: string | undefined): AsyncGenerator<string, void> {
  let decoder = charset === undefined ? undefined : decoderOf(charset);
  for await (let bytes of chunks) {
    if (!decoder && !isAscii(bytes)) {
      bytes = Buffer.concat([bytes, (await peek(chunks, CHARSET_SAMPLE_SIZE)).head]);
      decoder = decoderOf(charsetOf(bytes));
    }
    for (let at = 0; at < bytes.length; at += BATCH_SIZE) {
      const batch = bytes.subarray(at, at + BATCH_SIZE);
      yield decoder ? decoder.decode(batch, { stream: true }) : batch.toString();
    }
  }
  if (decoder) yield decoder.decode();
}

function decoderOf(charset: string) {
  try {
    return new TextDecoder(charset);
  } catch {
    throw badOption(`There is no charset "${charset}". Give one such as utf-8, gbk or utf-16le.`);
  }
}

function bytesOf(piece: unknown): Buffer {
  if (typeof piece === 'string') return Buffer.from(piece);
  if (piece instanceof Uint8Array) return Buffer.from(piece.buffer, piece.byteOffset, piece.length);
  throw badSource();
}

function badSource(): MqstoreError {
  return badOption('Give the path of a log, or a stream or an array of its bytes or text.');
}
