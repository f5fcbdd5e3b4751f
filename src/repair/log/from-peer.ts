import type { Survey } from '../../analysis/survey.js';
import { endsInZeros, recordBefore } from '../../analysis/torn-records.js';
import { count, size } from '../../analysis/wording.js';
import { viewOf } from '../../formats/bytes.js';
import { encodeBlank } from '../../formats/commit-log/encode-record.js';
import {
  BLANK_HEADER_SIZE,
  FIELD_AT,
  LOST_FLAG,
  MAX_HEADER_SIZE,
  NOT_QUEUED,
} from '../../formats/commit-log/layout.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { decodeRecord, type CommitLogRecord } from '../../formats/commit-log/record.js';
import { formatHost } from '../../formats/host.js';
import type { StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import { readSegment, type Patch } from '../../store/patches.js';
import { holdsSame } from '../../store/peer.js';
import { segmentAt } from '../../store/segment-set.js';
import { walkLog } from '../../store/walk-log.js';
import { holesOf, lostBeginnings, Units, type LogPart, type Stretch } from './holes.js';

/** Copies from a replica what this log has lost: holes, altered records, and a tail that the queues point to. */
export function restoreFromPeer(survey: Survey, peer: StoreLayout): LogPart {
  const part: LogPart = { steps: [], patches: [] };
  if (peer.logFileSize !== survey.layout.logFileSize) return part;
  let recovered = 0;
  for (const stretch of stretchesToRestore(survey, peer)) {
    const { patches, records } = takeFromPeer(survey, peer, stretch);
    if (!patches[0]) continue;
    const length = patches.reduce((sum, patch) => sum + patch.length, 0);
    const description = `Restore ${size(length)} of the log from the peer, at offset ${patches[0].position}: ${count(records, 'record')}.`;
    part.steps.push({ kind: 'restore-log', physicalOffset: BigInt(patches[0].position), length, description });
    for (const patch of patches) part.patches.push(patch);
    recovered += records;
  }
  return { ...part, cost: { recovered } };
}

function stretchesToRestore(survey: Survey, peer: StoreLayout): Stretch[] {
  const { layout, log, audits, zeroedTail, dispatchedEnd } = survey;
  const disputed = [...audits.values()].flatMap((audit) => audit.disputed?.record.physicalOffset ?? []).map(Number);
  const altered = [...new Set([...log.checksumFailures, ...disputed])].flatMap((start) => {
    const record = recordAt(layout, start);
    return record instanceof Error ? [] : [{ start, end: start + record.totalSize }];
  });
  const tail = {
    start: Number(zeroedTail?.physicalOffset ?? log.end),
    end: Math.max(log.end, dispatchedEnd, lostBeginnings(survey)[0]?.end ?? 0),
  };
  // Damage that begins in a record's properties shows only beside the peer's bytes.
  const widen = ({ start, end }: Stretch) => {
    const before = recordBefore(layout, start);
    const from = before ? start - before.bytes.length : start;
    const differs =
      before && !altered.some((each) => each.start === from) && holdsSame(peer, from, before.bytes) === false;
    return { start: differs ? from : start, end };
  };
  return [
    ...holesOf(survey).map(widen),
    ...altered.filter(({ start }) => start < tail.start),
    ...(tail.start < tail.end && !survey.isCutBack ? [tail] : []),
  ];
}

/**
 * A log only grows, so a peer that has our next record has our bytes before it too. Without that proof, it may have
 * gone its own way since, and each of its records needs one of our units to point to it.
 */
function takeFromPeer(survey: Survey, peer: StoreLayout, { start, end }: Stretch) {
  const agrees = agreesAfter(survey, peer, end);
  const units = new Units(survey);
  const patches: Patch[] = [];
  let records = 0;
  let next = start;
  const take = (position: number, length: number) => {
    const { path: file, start: fileStart } = segmentAt(peer.log, position, peer.logFileSize)!;
    const last = patches.at(-1);
    if (last && position > fileStart && last.position + last.length === position) last.length += length;
    else patches.push({ position, length, source: { file, position: position - fileStart } });
    next = position + length;
  };
  const takeBlank = () => {
    const segment = segmentAt(peer.log, next, peer.logFileSize);
    const left = peer.logFileSize - (next % peer.logFileSize);
    if (!segment || next + left > end || (!agrees && patches.length === 0 && end <= survey.log.end)) return;
    const found = readSegment(segment, next - segment.start, BLANK_HEADER_SIZE);
    if (Buffer.compare(found, encodeBlank(left)) === 0) take(next, left);
  };

  if (agrees === false) return { patches, records };
  takeBlank();
  for (const { record, bytes } of walkLog(peer, start, end)) {
    const { physicalOffset, totalSize, sysFlag } = record;
    if (physicalOffset + totalSize > end) break;
    // The peer may have been repaired, or be torn, in the same place.
    const isLostThere = record.view.getInt32(record.start + FIELD_AT.flag) === LOST_FLAG;
    if (isLostThere || endsInZeros(bytes.subarray(record.start, record.start + totalSize))) continue;
    const theirs = agrees ? undefined : decodeRecord(bytes, record.start);
    const hasPlace = !theirs || (sysFlag & NOT_QUEUED ? physicalOffset === next : units.vouchFor(theirs));
    if (!hasPlace || (theirs && isAnother(survey, theirs))) break;
    take(physicalOffset, totalSize);
    records++;
    takeBlank();
  }
  return { patches, records };
}

/** Messages of one size can fill the same slots on both sides of a fork. What is left of ours may tell them apart. */
function isAnother({ layout, lastRecord }: Survey, theirs: CommitLogRecord): boolean {
  const last = lastRecord === undefined ? undefined : recordAt(layout, lastRecord);
  const isAfterLast = last !== undefined && !(last instanceof Error) && last.physicalOffset < theirs.physicalOffset;
  if (isAfterLast && formatHost(last.storeHost) !== formatHost(theirs.storeHost)) return true;
  const offset = Number(theirs.physicalOffset);
  const segment = segmentAt(layout.log, offset, layout.logFileSize);
  const ours = new RecordView();
  const header = segment && viewOf(readSegment(segment, offset - segment.start, MAX_HEADER_SIZE));
  if (!header || ours.readHeader(header, 0, layout.logFileSize) || ours.physicalOffset !== offset) return false;
  return ours.bodyCRC !== theirs.bodyCRC;
}

/** Undefined if one of the two logs has no sound record there. */
function agreesAfter({ layout, log }: Survey, peer: StoreLayout, from: number): boolean | undefined {
  for (const { record, bytes } of walkLog(layout, from, log.end)) {
    const same = holdsSame(peer, record.physicalOffset, bytes.subarray(record.start, record.start + record.totalSize));
    return same === false && recordAt(peer, record.physicalOffset) instanceof Error ? undefined : same;
  }
  return undefined;
}
