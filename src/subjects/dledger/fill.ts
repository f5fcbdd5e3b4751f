// A hole in a data file gets as many entries as it had, so that those after it keep their indexes.
import { encodeRecord, type RecordFields } from '../../formats/commit-log/encode-record.js';
import { BLANK_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { encodeEntryBlank, encodeEntryHeader } from '../../formats/dledger-files.js';
import { ENTRY_HEADER_SIZE } from '../../formats/dledger.js';
import type { Hole } from '../../plan/loss.js';
import type { StoreLayout } from '../../store/layout.js';
import { patchOf, type Patch } from '../../store/segment-set.js';
import { OP_TOPIC } from '../../survey/transaction-records.js';
import { entriesOfHole } from './entries.js';

/** So many records that differ only in their queue offsets. */
export interface Filling {
  fields: RecordFields;
  queueOffset: number;
  count: number;
}

/** The placeholders, and then padding for the entries that are left. Undefined if they do not fit. */
export function packEntries(
  layout: StoreLayout,
  hole: Hole,
  placeholders: readonly Filling[],
  padding: RecordFields,
): Patch[] | undefined {
  const parts = partsOf(hole, layout.logFileSize);
  const lost = placeholders.reduce((sum, { count }) => sum + count, 0);
  let reserved = parts.filter(({ least }) => least > 0).length;
  const entries = entriesOfHole(layout, hole, Math.max(lost, reserved));
  if (!entries || entries.count < Math.max(lost, reserved)) return undefined;

  const runs = [...placeholders, { fields: padding, queueOffset: 0, count: entries.count - lost }].map((run) => ({
    ...run,
    size: ENTRY_HEADER_SIZE + encodeRecord(run.fields).length,
  }));
  let bytesLeft = runs.reduce((sum, { size, count }) => sum + size * count, 0);
  let roomLeft = parts.reduce((sum, { room }) => sum + room, 0);
  if (bytesLeft > roomLeft) return undefined;

  const all = runs.flatMap((run) => Array.from({ length: run.count }, () => run));
  const offsets = new Map(runs.map((run) => [run, run.queueOffset]));
  const patches: Patch[] = [];
  let done = 0;
  for (const { from, until, room, least, closesFile } of parts) {
    reserved -= least;
    const share = ((all.length - done) * room) / roomLeft;
    roomLeft -= room;
    let [taken, used] = [0, 0];
    const isWanted = () => taken < Math.max(least, share) || bytesLeft - used > roomLeft;
    while (done + taken < all.length - reserved && used + all[done + taken]!.size <= room && isWanted())
      used += all[done + taken++]!.size;
    if (taken < least) return undefined;
    bytesLeft -= used;

    // Only a file can end in a blank. Elsewhere the entries share what is left, and so are about as large as they were.
    const bytes = Buffer.alloc(closesFile ? used + BLANK_HEADER_SIZE : room);
    let at = 0;
    for (let spare = closesFile ? 0 : room - used; taken > 0; taken--) {
      const [run, extra] = [all[done]!, Math.floor(spare / taken)];
      const queueOffset = run.fields === padding ? 0 : offsets.get(run)!;
      offsets.set(run, queueOffset + 1);
      const place = { queueOffset: BigInt(queueOffset), physicalOffset: BigInt(from + at + ENTRY_HEADER_SIZE) };
      const header = { start: from + at, size: run.size + extra, index: entries.first + done++, term: entries.term };
      bytes.set(encodeEntryHeader(header), at);
      bytes.set(encodeRecord({ ...run.fields, ...place, body: lengthened(run.fields, extra) }), at + ENTRY_HEADER_SIZE);
      [at, spare] = [at + header.size, spare - extra];
    }
    if (closesFile) bytes.set(encodeEntryBlank(until - from - at), at);
    patches.push(patchOf(from, bytes), { position: from + bytes.length, length: until - from - bytes.length });
  }
  return done === all.length ? patches : undefined;
}

/** One for each file. Recovery needs an entry at the start of a file. */
function partsOf({ start, end }: Hole, fileSize: number) {
  const parts = [];
  for (let from = start; from < end;) {
    const until = Math.min(end, from - (from % fileSize) + fileSize);
    const closesFile = until % fileSize === 0;
    const room = until - from - (closesFile ? BLANK_HEADER_SIZE : 0);
    parts.push({ from, until, room, closesFile, least: Number(!closesFile || from % fileSize === 0) });
    from = until;
  }
  return parts;
}

/** The body of an op record must stay a number. */
function lengthened({ topic, body }: RecordFields, extra: number): Uint8Array {
  return topic === OP_TOPIC ? Buffer.from(`-${'0'.repeat(extra)}1`) : Buffer.concat([body], body.length + extra);
}
