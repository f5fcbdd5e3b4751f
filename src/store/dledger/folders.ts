import path from 'node:path';
import type { BrokerSettings } from '../../formats/broker-conf.js';
import { viewOf } from '../../formats/bytes.js';
import { MAX_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import { RecordView } from '../../formats/commit-log/record-view.js';
import { ENTRY_AT, ENTRY_HEADER_SIZE, ENTRY_MAGIC } from '../../formats/dledger.js';
import { findLogDirs, isAmong } from '../log-folders.js';
import { isDirectory, readBytes, statOf } from '../read.js';
import { listSegments, readSegment, type Segment, type SegmentSet } from '../segment-set.js';

export interface DLedgerFolders {
  /** `dledger-<selfId>`, which holds the index, the checkpoint and the term. */
  dir: string;
  selfId: string;
  dataDirs: string[];
  /** Data folders of the conf that are taken to be another store's. */
  passedOver: string[];
}

const PREFIX = 'dledger-';

/** Undefined for a plain log. `names` are those in the store's folder, and `given` the log folders named by hand. */
export function findDLedger(
  root: string,
  names: readonly string[],
  settings: BrokerSettings,
  given: readonly string[],
): DLedgerFolders | undefined {
  const { enableDLegerCommitLog: isOn, dLegerSelfId, storePathDLedgerCommitLog } = settings;
  const savedAt = (name: string) => statOf(path.join(root, name, 'checkpoint'))?.mtimeMs ?? 0;
  const hasEntries = (name: string) =>
    listSegments([path.join(root, name, 'data')]).segments.some((file) => firstTime(file, ENTRY_HEADER_SIZE));
  const all = names
    .filter((name) => name.startsWith(PREFIX) && isDirectory(path.join(root, name)))
    .sort((a, b) => savedAt(b) - savedAt(a));
  if (!isOn && all.length === 0) return undefined;
  // The nodes of a group differ in little but their id, so another node's conf is an easy slip. The folder wins, also
  // over the empty one that a start with that conf has made.
  const found = all.length > 1 && all.some(hasEntries) ? all.filter(hasEntries) : all;
  const selfId = (found.find((name) => name === `${PREFIX}${dLegerSelfId}`) ?? found[0])?.slice(PREFIX.length);
  const dir = path.join(root, PREFIX + (selfId ?? 'n0'));
  const holdsPlainFiles = (each: string) => firstTime(listSegments([each]).segments[0], 0) !== undefined;
  const { dirs: dataDirs, passedOver } = findLogDirs(
    root,
    { ...settings, storePathCommitLog: storePathDLedgerCommitLog },
    given.filter((each) => !holdsPlainFiles(each) && !isAmong([path.join(root, 'commitlog')], each)),
    path.join(dir, 'data'),
  );
  if (isOn === false && listSegments(dataDirs).segments.length === 0) return undefined;
  if (!isOn && wentBackToPlain(findLogDirs(root, settings, []).dirs, dataDirs)) return undefined;
  return { dir, selfId: selfId ?? 'n0', dataDirs, passedOver };
}

/** A broker that leaves DLedger writes its plain log over the same offsets or anew from 0, and the old folder stays. */
function wentBackToPlain(plainDirs: string[], dataDirs: string[]): boolean {
  const data = listSegments(dataDirs).segments;
  const plain = listSegments(plainDirs).segments;
  const rivals = plain.filter(({ start }) => start >= (data[0]?.start ?? Infinity));
  const newest = (files: Segment[], at: number) => Math.max(0, ...files.slice(-3).map((f) => firstTime(f, at) ?? 0));
  const lastEntry = newest(data, ENTRY_HEADER_SIZE);
  return newest(lastEntry > 0 ? plain : rivals, 0) > lastEntry;
}

function firstTime(segment: Segment | undefined, position: number): number | undefined {
  if (!segment) return undefined;
  const record = new RecordView();
  const fault = record.readHeader(viewOf(readBytes(segment.path, position, MAX_HEADER_SIZE)), 0, segment.size);
  return fault ? undefined : record.storeTimestamp;
}

/** The log that began in plain files and goes on in DLedger's. The broker reads no plain file from its first one on. */
export function joinLogs(plain: SegmentSet, data: SegmentSet): SegmentSet {
  const divide = data.segments[0]?.start ?? Infinity;
  return {
    segments: [
      ...plain.segments.filter(({ start }) => start < divide),
      ...data.segments.map((segment) => ({ ...segment, framing: 'dledger' as const })),
    ],
    strays: [...plain.strays, ...data.strays],
    duplicates: [...plain.duplicates, ...data.duplicates],
  };
}

/** Whether a data file has DLedger's very first entry, so that all before it is of the plain log. */
export function beginsEntries(segment: Segment): boolean {
  const view = viewOf(readSegment(segment, 0, ENTRY_HEADER_SIZE));
  return view.getInt32(ENTRY_AT.magic) === ENTRY_MAGIC && view.getBigInt64(ENTRY_AT.index) === 0n;
}
