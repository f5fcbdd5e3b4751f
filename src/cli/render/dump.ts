import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { inflateBody } from '../../formats/compression/index.js';
import { FormatError } from '../../formats/errors.js';
import { toExactJson } from '../../formats/exact-json.js';
import { isPlausibleTime } from '../../formats/file-kind.js';
import { asText } from '../../formats/safe-text.js';
import type { DumpEntry } from '../../inspect/dump/entries.js';
import { size } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { pad, widthOf } from '../terminal.js';
import { exportLineOf } from '../../store/export-line.js';

/** By heading. Numbers are set to the right, and have no commas, so that they can be pasted. */
type Row = Record<string, string | number | bigint>;

const [PREVIEW, LONGEST_CELL] = [40, 32];
/** Enough bytes for a preview of the widest characters, and one more. */
const PREVIEW_BYTES = 4 * (PREVIEW + 1);

/** A table that is printed as its rows come. The first of them set the widths, and later ones can only widen them. */
export class DumpTable {
  private readonly widths: number[] = [];
  private second = NaN;
  private secondText = '';

  constructor(
    private readonly zone: Zone,
    private readonly hasBody = true,
  ) {}

  lines(entries: DumpEntry[]): string[] {
    const rows = entries.flatMap((entry) => this.rowsOf(entry));
    const isNumber = Object.values(rows[0]!).map((value) => typeof value !== 'string');
    const cells = rows.map((row) => Object.values(row).map(String));
    if (this.widths.length === 0) cells.unshift(Object.keys(rows[0]!));
    for (const row of cells) row.forEach((cell, i) => (this.widths[i] = Math.max(this.widths[i] ?? 0, widthOf(cell))));
    const padded = (cell: string, i: number) => pad(cell, this.widths[i]!, !isNumber[i]);
    return cells.map((row) => row.map(padded).join('  ').trimEnd());
  }

  private rowsOf(entry: DumpEntry): Row[] {
    switch (entry.kind) {
      case 'record': {
        const { record, undelivered, owed, duplicate } = entry;
        const place: Row = owed
          ? {
              Kind: owed.kind,
              Topic: asText((undelivered?.realTopic ?? record.topic).slice(0, 255)),
              Queue: undelivered?.realQueueId ?? record.queueId,
              Fate: undelivered?.fate ?? '-',
              Due: undelivered?.dueAt ? this.time(undelivered.dueAt) : '-',
            }
          : undelivered
            ? {
                Fate: undelivered.fate,
                Level: undelivered.level || 'timer',
                Due: undelivered.dueAt === null ? 'unknown' : this.time(undelivered.dueAt),
                'Real topic': asText(undelivered.realTopic?.slice(0, 255) ?? '-'),
                Queue: undelivered.realQueueId ?? '-',
              }
            : { Topic: asText(record.topic.slice(0, 255)), Queue: record.queueId, 'Queue offset': record.queueOffset };
        const property = (name: string) => cut(record.properties.get(name) ?? '-', LONGEST_CELL);
        const [Tag, Keys] = [property('TAGS'), property('KEYS')];
        const Stored = this.time(record.storeTimestamp);
        const again = duplicate && { Again: duplicate.cause, 'First at': duplicate.firstPhysicalOffset };
        return [
          {
            'Physical offset': record.physicalOffset,
            Stored,
            ...place,
            ...again,
            Tag,
            Keys,
            ...(this.hasBody && { Body: preview(record) }),
          },
        ];
      }
      case 'unit': {
        const { queueOffset, filePosition, physicalOffset, tagsCode } = entry;
        const place: Row = queueOffset === null ? { 'File position': filePosition } : { 'Queue offset': queueOffset };
        const due = isPlausibleTime(Number(tagsCode)) ? ` (due ${this.time(Number(tagsCode))})` : '';
        return [{ ...place, 'Physical offset': physicalOffset, Size: entry.size, 'Tags code': `${tagsCode}${due}` }];
      }
      case 'index-entry': {
        const { keyHash, physicalOffset, storeTimestamp, previous } = entry;
        const Stored = this.time(storeTimestamp);
        return [
          { Entry: entry.entry, 'Key hash': keyHash, 'Physical offset': physicalOffset, Stored, Previous: previous },
        ];
      }
      case 'checkpoint': {
        const time = (value: number) => (value === 0 ? '0 (never)' : this.time(value));
        return Object.entries({
          'Log flushed up to': time(entry.logFlushedAt),
          'Queues flushed up to': time(entry.queuesFlushedAt),
          'Index flushed up to': time(entry.indexFlushedAt),
          'Master flushed offset': `${entry.masterFlushedOffset}`,
          'Confirm offset': `${entry.confirmOffset}`,
        }).map(([Field, Value]) => ({ Field, Value }));
      }
      default: {
        const cells = Object.entries(entry).flatMap(([name, value]: [string, unknown]) => {
          const heading = name.replace(/^.|[A-Z]/g, (letter, at) =>
            at === 0 ? letter.toUpperCase() : ` ${letter.toLowerCase()}`,
          );
          if (value instanceof Uint8Array) return [[heading, Buffer.from(value).toString('hex') || '-']];
          return name === 'kind'
            ? []
            : [[heading, /(Time|Timestamp|At)$/.test(name) ? this.time(value as number) : value]];
        });
        return [Object.fromEntries(cells) as Row];
      }
    }
  }

  /** Asking a named zone for its offset is slow, and neighbours mostly share their second. */
  private time(time: number): string {
    const second = Math.floor(time / 1000);
    if (second !== this.second) [this.second, this.secondText] = [second, formatTime(time, this.zone)];
    return this.secondText;
  }
}

function preview(record: CommitLogRecord): string {
  let body;
  try {
    body = inflateBody(record);
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    return `(${size(record.body.length)} that cannot be inflated)`;
  }
  if (body.length === 0) return '(empty)';
  const text = Buffer.from(body.buffer, body.byteOffset, Math.min(body.length, PREVIEW_BYTES))
    .toString()
    .slice(0, PREVIEW + 1);
  return /[\0\ufffd]/.test(text) ? `(${size(body.length)}, binary)` : cut(text.replace(/[\t\r\n]/g, ' '), PREVIEW);
}

function cut(text: string, length: number): string {
  const safe = asText(text.slice(0, length + 1));
  return safe.length > length ? `${safe.slice(0, length - 3).replace(/[\ud800-\udbff]$/, '')}...` : safe;
}

/** Each kind names the physical offset as the broker's own tools do. */
export function jsonLine(entry: DumpEntry, hasBody = true): string {
  switch (entry.kind) {
    case 'record': {
      const { record, undelivered, owed, duplicate } = entry;
      const again = duplicate && { duplicate: duplicate.cause, firstCommitLogOffset: duplicate.firstPhysicalOffset };
      return stringify(
        exportLineOf(record, (undelivered ?? owed ?? again) && { ...undelivered, ...owed, ...again }, hasBody),
      );
    }
    case 'unit': {
      const { queueOffset, filePosition, physicalOffset, size, tagsCode } = entry;
      return stringify({ queueOffset, filePosition, commitLogOffset: physicalOffset, storeSize: size, tagsCode });
    }
    case 'index-entry': {
      const { keyHash, physicalOffset, storeTimestamp, previous } = entry;
      return stringify({ entry: entry.entry, keyHash, commitLogOffset: physicalOffset, storeTimestamp, previous });
    }
    default: {
      const named = Object.entries(entry).map(([name, value]) => [
        name.replace('physicalOffset', 'commitLogOffset'),
        value as unknown,
      ]);
      return toExactJson({ ...(Object.fromEntries(named) as object), kind: undefined });
    }
  }
}

/** The engine's own writer is several times as fast as ours, and exact for all but the largest numbers. */
function stringify(fields: Record<string, unknown>): string {
  for (const name in fields) {
    const value = fields[name];
    if (typeof value !== 'bigint') continue;
    const near = Number(value);
    if (!Number.isSafeInteger(near)) return toExactJson(fields);
    fields[name] = near;
  }
  return asText(JSON.stringify(fields));
}
