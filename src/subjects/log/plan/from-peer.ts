import path from 'node:path';
import { viewOf } from '../../../formats/bytes.js';
import { MAX_HEADER_SIZE, NOT_QUEUED } from '../../../formats/commit-log/layout.js';
import { RecordView } from '../../../formats/commit-log/record-view.js';
import { decodeRecord, type CommitLogRecord } from '../../../formats/commit-log/record.js';
import { formatHost } from '../../../formats/host.js';
import type { PlanPart } from '../../../plan/part.js';
import { readCheckpoint } from '../../../store/checkpoint.js';
import { readControllerFiles } from '../../../store/controller-files.js';
import { regainableFrom } from '../../../store/given-up.js';
import { readRepairs } from '../../../store/journals.js';
import type { StoreLayout } from '../../../store/layout.js';
import { entryStartOf } from '../../../store/log/framing.js';
import { blankEndsFile, readLog, recordAt, walkLog } from '../../../store/log/log-reader.js';
import { holdsSame, isPlaceholder } from '../../../store/peer.js';
import { Units } from '../../../store/queues/units.js';
import { statOf } from '../../../store/read.js';
import { isElected } from '../../../store/replication.js';
import { segmentAt, type LogRange, type Patch } from '../../../store/segment-set.js';
import { endsInZeros, propertiesFault, recordBefore } from '../../../survey/log/properties.js';
import { doubtfulCopies } from '../../../survey/scheduled/doubtful-copies.js';
import type { Survey } from '../../../survey/survey.js';
import { count, size } from '../../../text/wording.js';
import { lacksKnownEntries, provenEntriesEnd } from '../../dledger/entries.js';
import { holesOf, lostBeginnings, type LogPart } from './holes.js';
import { say } from '../../../formats/voice.js';

/**
 * Copies from a replica, or from a copy of one file, what this log has lost: holes, altered records, and a tail that
 * the queues point to.
 */
export function restoreFromPeer(survey: Survey, peer: StoreLayout, name = 'the peer'): LogPart {
  const part: LogPart = { steps: [], patches: [] };
  if (peer.logFileSize !== survey.layout.logFileSize || peer.logKind.name !== survey.layout.logKind.name) return part;

  for (const range of rangesToRestore(survey, peer)) {
    const { patches, records } = takeFromPeer(survey, peer, range);
    if (!patches[0]) continue;
    const length = patches.reduce((sum, patch) => sum + patch.length, 0);
    const description = `Restore ${size(length)} of the log from ${name}, at offset ${patches[0].position}: ${count(records, 'record')}.`;
    part.steps.push({ kind: 'restore-log', physicalOffset: BigInt(patches[0].position), length, description });
    for (const patch of patches) part.patches.push(patch);
  }
  return part;
}

/** Where the messages of these ranges, which are about to be given up, might still be had. */
export function whereElse(peer: StoreLayout | undefined, ranges: readonly LogRange[]): string[] {
  if (!peer)
    return [
      say(
        'A replica or a backup can give these messages back: name its store with --peer.',
        '副本或备份可以找回这些消息：请用 --peer 指定它的存储。',
      ),
    ];
  const first = peer.log.segments[0]?.start ?? 0;
  const why = ({ start, end }: LogRange) => {
    if (end <= first)
      return say(
        `The peer's log does not reach back that far: it begins at offset ${first}.`,
        `对端的 CommitLog 没有那么早的内容：它从偏移量 ${first} 开始。`,
      );
    for (const each of walkLog(peer, start, end))
      if (isWhole(each))
        return say(
          "The peer has records where messages are given up, but nothing shows them to be this log's.",
          '在被放弃消息的位置上，对端有记录，但无法证明它们属于这份 CommitLog。',
        );
    return say('The peer lacks the messages that are given up, too.', '对端同样缺少被放弃的消息。');
  };
  return [
    say(
      `${[...new Set(ranges.map(why))].join(' ')} Another replica, or a backup, may have them.`,
      `${[...new Set(ranges.map(why))].join(' ')}另一个副本或备份可能有它们。`,
    ),
  ];
}

/** The peer may have been repaired, or be torn, in the same place. */
function isWhole({ record, bytes }: { record: RecordView; bytes: Buffer }): boolean {
  const own = bytes.subarray(record.start, record.start + record.totalSize);
  return !isPlaceholder(record) && !endsInZeros(own) && propertiesFault(own) === undefined;
}

/** The physical offsets of the records that pass every check, and that something in the store speaks against. */
function doubtedRecords(survey: Survey): number[] {
  const { log, altered } = survey;
  return [...new Set([...log.checksumFailures, ...altered.doubted, ...[...doubtfulCopies(survey)].flat()])];
}

/** The units of the last records may be lost with them, so these signs count too. */
function mayLackTail(survey: Survey, peer: StoreLayout): boolean {
  const { layout, log } = survey;
  const hasSign =
    lacksKnownEntries(survey) ||
    log.tail !== undefined ||
    statOf(path.join(layout.root, 'abort')) !== undefined ||
    readCheckpoint(layout.root).logFlushedAt > (log.lastTimestamp ?? 0);
  // A repair that gave them up has also moved cursors and offsets back, which only an undo puts right.
  return hasSign && !regainableFrom(peer, layout, readRepairs(layout.root));
}

/** Tells what the peer has not settled, and of its records after the end of the repaired log. */
export function noteUnusedPeer(survey: Survey, peer: StoreLayout, hadTornTail: boolean): PlanPart {
  const { layout, log, role, altered, isCutBack, audits } = survey;
  const notes = altered.badProperties.slice(0, 3).map(({ record: { physicalOffset } }) => {
    const theirs = recordAt(peer, physicalOffset);
    const why = theirs
      ? say('has no better copy of it', '也没有更好的副本')
      : say('has no sound record there', '在那里没有完好的记录');
    return say(
      `The properties of the record at offset ${physicalOffset} stay damaged: the peer ${why}.`,
      `偏移量 ${physicalOffset} 处记录的属性仍是损坏的：对端${why}。`,
    );
  });
  if ([...audits.values()].some(({ mayBeLost }) => mayBeLost))
    notes.push(
      say(
        "The peer cannot show whether a topic was deleted: a slave keeps a deleted topic's queues.",
        '从对端看不出 Topic 是否被删除过：Slave 会保留已删除 Topic 的队列。',
      ),
    );
  const [next] = isCutBack || (role === 'slave' && !hadTornTail) ? [] : walkLog(peer, log.end, Infinity);
  if (next) {
    const why =
      role === 'slave' || isElected(layout)
        ? say('This store gets them by replication', '这份存储会通过主从复制得到它们')
        : say(
            'Nothing shows that this store ever had them, so they are not copied. `mqstore compare` says how the two differ',
            '无法证明这份存储曾经有过它们，所以不会复制。`mqstore compare` 会说明两者的差异',
          );
    notes.push(
      say(
        `The peer has more records after offset ${log.end}, where this log ends. ${why}.`,
        `这份 CommitLog 到偏移量 ${log.end} 为止，对端在此之后还有记录。${why}。`,
      ),
    );
  }
  return { steps: [], notes };
}

function rangesToRestore(survey: Survey, peer: StoreLayout): LogRange[] {
  const { layout, log, zeroedTail, dispatchedEnd } = survey;
  const altered = doubtedRecords(survey).flatMap((start) => {
    const record = recordAt(layout, start);
    return record ? { start: entryStartOf(layout, start), end: start + record.totalSize } : [];
  });
  const tail = {
    start: zeroedTail ? entryStartOf(layout, Number(zeroedTail.physicalOffset)) : log.end,
    end: Math.max(log.end + Number(mayLackTail(survey, peer)), dispatchedEnd, lostBeginnings(survey)[0]?.end ?? 0),
  };
  // Damage that begins in a record's properties shows only against the peer's bytes.
  const widen = ({ start, end }: LogRange) => {
    const before = recordBefore(layout, start);
    const from = before ? start - before.bytes.length : start;
    // Beyond a fork it is another message.
    const theirs = before && recordAt(peer, from);
    const isOurs = theirs && isSame(survey, theirs);
    const differs = isOurs && !altered.some((each) => each.end === start) && !holdsSame(peer, from, before.bytes);
    return { start: differs ? entryStartOf(layout, from) : start, end };
  };
  return [
    ...holesOf(survey).map(widen),
    ...altered.filter(({ start }) => start < tail.start),
    ...(tail.start < tail.end && !survey.isCutBack ? [tail] : []),
  ];
}

/** A log only grows, so a peer that has our next record has our bytes before it too. Else it takes our units. */
function takeFromPeer(survey: Survey, peer: StoreLayout, { start, end }: LogRange) {
  const agrees = agreesAfter(survey, peer, end);
  const patches: Patch[] = [];
  let records = 0;
  if (agrees === false) return { patches, records };
  const until = agrees
    ? end
    : (survey.layout.logKind.awaitsCommit ? provenEntriesEnd : provenEnd)(survey, peer, { start, end });
  let next = start;
  const take = (position: number, length: number) => {
    const { path: file, start: fileStart } = segmentAt(peer.log, position, peer.logFileSize)!;
    const last = patches.at(-1);
    if (last && position > fileStart && last.position + last.length === position) last.length += length;
    else patches.push({ position, length, source: { file, position: position - fileStart } });
    next = position + length;
  };
  const takeBlank = () => {
    const left = peer.logFileSize - (next % peer.logFileSize);
    if (next + left > Math.max(end, until) || (!agrees && patches.length === 0 && end <= survey.log.end)) return;
    if (blankEndsFile(peer, next)) take(next, left);
  };

  takeBlank();
  for (const each of walkLog(peer, start, until)) {
    const { physicalOffset, totalSize, start: at } = each.record;
    if (physicalOffset + totalSize > until) break;
    // A copy that was made after the damage has our own altered record.
    const entryStart = entryStartOf(peer, physicalOffset);
    const isAsOurs =
      entryStart === start && holdsSame(survey.layout, physicalOffset, each.bytes.subarray(at, at + totalSize));
    if (!isWhole(each) || isAsOurs) continue;
    take(entryStart, physicalOffset + totalSize - entryStart);
    records++;
    takeBlank();
  }
  return { patches, records };
}

/**
 * How far our units show the peer's records to be ours, where it may have gone its own way. A record whose unit is lost
 * counts if the peer's log runs on unbroken to one that has its unit. So do those that the same broker wrote straight
 * after our last unit: a start drops units with the log, and a master that went on without them would fork.
 */
function provenEnd(survey: Survey, peer: StoreLayout, { start, end }: LogRange): number {
  const { layout, log, role, dispatchedEnd } = survey;
  const units = new Units(survey.layout);
  const { logFileSize } = peer;
  const mayGoOn = end > log.end && role !== 'slave' && !isElected(layout);
  const limit = mayGoOn ? (peer.log.segments.at(-1)?.start ?? 0) + logFileSize : end;
  // With no unit past its end, the log's last record is all that the peer must have too.
  const sharesEnd = mayGoOn && dispatchedEnd <= log.end && sharesLastRecord(survey, peer);
  const known = sharedEpochs(layout, peer);
  let [proven, next, hasLastUnit] = [start, start, sharesEnd];
  for (const each of walkLog(peer, start, limit)) {
    const { physicalOffset, totalSize, sysFlag } = each.record;
    if (physicalOffset + totalSize > (hasLastUnit ? limit : end)) break;
    const follows =
      physicalOffset === next ||
      (physicalOffset === next - (next % logFileSize) + logFileSize && blankEndsFile(peer, next));
    if (!(follows && isWhole(each)) && (proven < next || hasLastUnit)) break;
    if (!isWhole(each)) continue;
    const theirs = decodeRecord(each.bytes, each.record.start);
    const isQueued = !(sysFlag & NOT_QUEUED);
    // A unit that points further on may be of the topic's next generation.
    const unit = isQueued ? units.at(theirs.topic, theirs.queueId, Number(theirs.queueOffset)) : undefined;
    const hasUnit = unit !== undefined && unit.physicalOffset < physicalOffset + totalSize;
    if ((hasUnit && !units.vouchFor(theirs)) || isAnother(survey, peer, theirs, known)) break;
    const isProven = hasUnit || hasLastUnit || isSame(survey, theirs) || (!isQueued && follows && proven === next);
    next = physicalOffset + totalSize;
    if (isProven) proven = next;
    hasLastUnit ||= mayGoOn && hasUnit && next >= dispatchedEnd;
  }
  return proven;
}

/** The parts of the peer's log whose epochs this replica has taken part in. */
function sharedEpochs(layout: StoreLayout, peer: StoreLayout): LogRange[] {
  const [ours = [], theirs = []] = [layout, peer].map((each) => readControllerFiles(each)?.loaded?.epochs);
  return theirs.flatMap(({ epoch, startOffset }, i) =>
    ours.some((each) => each.epoch === epoch && each.startOffset === startOffset)
      ? { start: Number(startOffset), end: Number(theirs[i + 1]?.startOffset ?? Infinity) }
      : [],
  );
}

function sharesLastRecord(survey: Survey, peer: StoreLayout): boolean {
  const theirs = recordAt(peer, survey.lastRecord ?? -1);
  return theirs !== undefined && isSame(survey, theirs);
}

/** Whether we have that message there: a record with its body, its size, and one of its two times at least. */
function isSame({ layout }: Survey, theirs: CommitLogRecord): boolean {
  const ours = recordAt(layout, theirs.physicalOffset);
  if (!ours || ours.bodyCRC !== theirs.bodyCRC || ours.totalSize !== theirs.totalSize) return false;
  return ours.storeTimestamp === theirs.storeTimestamp || ours.bornTimestamp === theirs.bornTimestamp;
}

/** Messages of one size can fill the same queue offsets on both sides of a fork. What is left of ours may tell them apart. */
function isAnother(survey: Survey, peer: StoreLayout, theirs: CommitLogRecord, known: readonly LogRange[]): boolean {
  const { layout, lastRecord } = survey;
  const last = recordAt(layout, lastRecord);
  const isAfterLast = last !== undefined && last.physicalOffset < theirs.physicalOffset;
  const offset = Number(theirs.physicalOffset);
  const isOfNextMaster = known.some(({ start, end }) => start > (lastRecord ?? -1) && start <= offset && offset < end);
  if (isAfterLast && !isOfNextMaster && formatHost(last.storeHost) !== formatHost(theirs.storeHost)) return true;
  const ours = new RecordView();
  const header = readLog(layout, offset, MAX_HEADER_SIZE);
  if (!header || ours.readHeader(viewOf(header), 0, layout.logFileSize) || ours.physicalOffset !== offset) return false;
  if (ours.bodyCRC === theirs.bodyCRC) return false;
  // The CRC may be what is damaged, so it takes a second difference.
  const theirLast = isAfterLast ? recordAt(peer, last.physicalOffset) : undefined;
  const hasOtherLast = theirLast !== undefined && !isSame(survey, theirLast);
  return hasOtherLast || ours.storeTimestamp !== theirs.storeTimestamp;
}

/** Either log may have a damaged field in one of them. */
const RECORDS_COMPARED = 3;

/** Undefined if one of the two logs has no sound record there. */
function agreesAfter({ layout, log }: Survey, peer: StoreLayout, from: number): boolean | undefined {
  let [compared, differing] = [0, 0];
  for (const { record, bytes } of walkLog(layout, from, log.end)) {
    const same = holdsSame(peer, record.physicalOffset, bytes.subarray(record.start, record.start + record.totalSize));
    if (same) return true;
    if (same === false && recordAt(peer, record.physicalOffset) !== undefined) differing++;
    if (++compared === RECORDS_COMPARED) break;
  }
  return differing > 0 ? false : undefined;
}
