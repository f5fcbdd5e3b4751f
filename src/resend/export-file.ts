// Reads an export line by line. People copy, cut and edit these files, so no line is believed.

import { createHash } from 'node:crypto';
import { viewOf } from '../formats/bytes.js';
import { COMPRESSED_FLAG } from '../formats/compression/index.js';
import { maskedCrc32 } from '../formats/crc32.js';
import { MqstoreError } from '../formats/errors.js';
import { parseJson } from '../formats/exact-json.js';
import { fieldsCrcOf, sha256Of } from '../store/export-line.js';
import { TextLines } from '../store/text/text-lines.js';
import { count, number } from '../text/wording.js';

/** The line of a record. docs/json.md has its fields. */
export interface RecordLine {
  commitLogOffset: number;
  topic: string;
  queueId: number;
  queueOffset: number;
  flag: number;
  sysFlag: number;
  bornTimestamp: number;
  storeTimestamp: number;
  storeHost: string;
  reconsumeTimes: number;
  offsetMsgId: string;
  properties: Partial<Record<string, string>>;
  bodyCompressed?: boolean;
  fate?: string;
  dueAt?: number | null;
  kind?: string;
  owedTo?: string;
  pop?: boolean;
}

export type ExportLine = { number: number } & (
  { record: RecordLine; body: Buffer } | { other: 'lost' | 'not-a-message' }
);

const MAX_LINE = 128 << 20;
const WHOLE = ['commitLogOffset', 'queueId', 'queueOffset', 'flag', 'sysFlag', 'reconsumeTimes'];
const TEXTS = ['topic', 'storeHost', 'offsetMsgId'];

export class ExportFile {
  /** Of the checksums of all records, once they have been read. Another charset or line end does not change it. */
  digest = '';
  private number = 0;
  /** Lines of `dump --owed-to` since the last summary. */
  private owed = 0;

  constructor(
    readonly path: string,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** In batches. Rejects at the first line that is not as mqstore wrote it. */
  async *lines(): AsyncGenerator<ExportLine[]> {
    const digest = createHash('sha256');
    [this.number, this.owed] = [0, 0];
    const texts = new TextLines(this.path, { signal: this.signal }, this.splitter());
    for await (const batch of texts) {
      let sums = '';
      yield batch.flatMap((text) => {
        this.number++;
        const line = text.trim() === '' ? undefined : this.decode(text);
        if (line && 'record' in line) sums += `${line.number} ${line.sum}\n`;
        return line ?? [];
      });
      digest.update(sums);
    }
    if (texts.incomplete) throw this.fault('is the last that can be read: the gzip data is cut short or damaged');
    if (this.owed > 0) throw this.fault('is not followed by the summary with which --owed-to ends, so the file is cut');
    this.digest = digest.digest('hex');
  }

  /** Keeps every character, where the splitter of logs tidies and shortens. */
  private splitter() {
    let rest = '';
    return {
      push: (piece: string) => {
        const lines = piece.split('\n');
        lines[0] = rest + lines[0]!;
        rest = lines.pop()!;
        if (rest.length <= MAX_LINE) return lines;
        this.number++;
        throw this.fault(`has over ${number(MAX_LINE)} characters, which is the limit`);
      },
      end: () => (rest === '' ? [] : [rest]),
    };
  }

  private decode(text: string): (ExportLine & { sum?: string }) | undefined {
    const parsed = parseJson(text.trim());
    if (typeof parsed !== 'object' || parsed === null)
      throw this.fault('is not one whole JSON object. The file is cut or edited, or was made without --json');
    const [line, { number }] = [parsed as Record<string, unknown>, this];
    if ('error' in line) throw this.fault('is the error with which the export stopped');
    if ('summary' in line) {
      this.settle((Object(line.summary) as { messages?: unknown }).messages);
      return undefined;
    }
    if (line.lost === true) return { number, other: 'lost' };
    if ('rawBase64' in line || 'firstOffset' in line) return { number, other: 'not-a-message' };

    const { properties, bornTimestamp, storeTimestamp, dueAt } = line;
    const isRecord =
      WHOLE.every((name) => Number.isInteger(line[name])) &&
      TEXTS.every((name) => typeof line[name] === 'string') &&
      [bornTimestamp, storeTimestamp, dueAt ?? 0].every(Number.isFinite) &&
      ['string', 'undefined'].includes(typeof line.owedTo) &&
      properties instanceof Object &&
      Object.values(properties).every((value) => typeof value === 'string');
    if (!isRecord) throw this.fault('lacks the fields of a record');
    const fieldsCrc = fieldsCrcOf(line);
    if ((line.fieldsCRC ?? fieldsCrc) !== fieldsCrc) throw this.fault('was edited: it does not fit its fieldsCRC');
    if (line.owedTo !== undefined) this.owed++;
    return { number, record: parsed as RecordLine, body: this.bodyOf(line), sum: `${fieldsCrc}` };
  }

  private bodyOf({ body, bodyBase64, bodySha256, bodyCompressed, bodyCRC, sysFlag }: Record<string, unknown>): Buffer {
    const text = body ?? bodyBase64;
    if (typeof text !== 'string') throw this.fault('has no body, as after --no-body');
    const bytes = Buffer.from(text, body === undefined ? 'base64' : 'utf8');
    // Older repairs wrote no hash. The record's own CRC is of the body as it was stored.
    const wasInflated = !bodyCompressed && Number(sysFlag) & COMPRESSED_FLAG;
    const isSound =
      bodySha256 === undefined
        ? wasInflated || maskedCrc32(viewOf(bytes), 0, bytes.length) === bodyCRC
        : sha256Of(bytes) === bodySha256;
    if (!isSound) throw this.fault('was edited: its body does not fit its checksum');
    return bytes;
  }

  private settle(messages: unknown): void {
    if (messages !== this.owed)
      throw this.fault(`is a summary that does not count the ${count(this.owed, 'message')} before it`);
    this.owed = 0;
  }

  private fault(what: string): MqstoreError {
    const message = `Line ${this.number} of ${this.path} ${what}. Export it again, and choose messages with the filters of dump.`;
    return Object.assign(new MqstoreError('export-invalid', message), { line: this.number });
  }
}
