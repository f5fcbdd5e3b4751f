import path from 'node:path';
import type { Piece } from '../../formats/digest/digest.js';
import { encodeDigest } from '../../formats/digest/file.js';
import { badOption } from '../../formats/errors.js';
import { explained } from '../../store/errors.js';
import { readLayout, type StoreOptions } from '../../store/layout.js';
import { isSameStore } from '../../store/peer.js';
import { checkScanOptions, type ScanOptions } from '../../store/scan/options.js';
import { otherSide, SIDES, type Pair, type Side } from '../../subjects/log/replicas/align.js';
import { compareLogs } from '../../subjects/log/replicas/compare-logs.js';
import type { Differences, Fork } from '../../subjects/log/replicas/differences.js';
import { readPastFork } from '../../subjects/log/replicas/read-past-fork.js';
import { endOf, type Replica } from '../../subjects/log/replicas/replica.js';
import type { Role } from '../../survey/survey.js';
import { advise, adviseOnTables } from './advice.js';
import { areTwins, judgeGroup } from './group.js';
import { differingCursors, differingOffsets, promotionProblems } from './positions.js';
import { judgeRejoin } from './rejoin.js';
import type { ComparedSide, CompareReport, GroupReport, RecordSpan } from './report.js';
import { findWaysBack, nameOf, openSide, otherName, readSide, recordsOf, type CompareSide } from './sides.js';
import { differingEntries, tableProblems } from './tables.js';
import { judge } from './verdict.js';
import { say } from '../../formats/voice.js';

/** `onProgress` counts through one store's log, and then through the other's. */
export type CompareOptions = ScanOptions;

export interface DigestOptions extends StoreOptions, ScanOptions {
  role?: Role;
  /** Physical offsets between which the digest is finer. A report that needs this gives them. */
  focus?: { from: bigint; until: bigint };
}

/** Says how two replicas differ and which to keep, without changing them. Each is a store, or a digest's file. */
export function compare(
  a: string | CompareSide,
  b: string | CompareSide,
  options: CompareOptions = {},
): Promise<CompareReport> {
  return explained(async () => {
    const { given, logs } = await readAll([a, b], options);
    const pair = logs as Pair<Replica>;
    const found = await compareLogs(pair, options);
    // A store and its own copy are no group.
    const isGroup = pair.every(({ elected, node }) => elected && node) && !areTwins(...pair);
    const group = isGroup ? await judgeGroup(pair, given.map(pathOf), options, found) : null;
    return reportOn(pair, given as Pair<CompareSide>, found, group);
  });
}

const MOST_REPLICAS = 26;

/** One verdict on two or more replicas: which logs are sound, which is furthest, what to run, and how to start them. */
export function compareGroup(
  replicas: readonly (string | CompareSide)[],
  options: CompareOptions = {},
): Promise<GroupReport> {
  return explained(async () => {
    if (typeof replicas === 'string' || replicas.length < 2 || replicas.length > MOST_REPLICAS)
      throw badOption(`Give a list of 2 to ${MOST_REPLICAS} stores or digests.`);
    const { given, logs } = await readAll(replicas, options);
    return judgeGroup(logs, given.map(pathOf), options);
  });
}

const pathOf = (side: CompareSide) => path.resolve(side.path);

async function readAll(replicas: readonly (string | CompareSide)[], options: CompareOptions) {
  checkScanOptions(options);
  const given = replicas.map((side) => (typeof side === 'string' ? { path: side } : side));
  const opened = given.map(openSide);
  const stores = opened.filter((side) => 'root' in side);
  const twice = stores.find((store, i) => stores.findIndex((each) => isSameStore(each, store)) < i);
  if (twice)
    throw badOption(
      `${stores.length > 2 ? 'Two' : 'Both'} sides are ${twice.root}. Give the store of another replica.`,
    );
  const logs: Replica[] = [];
  for (const [i, side] of opened.entries()) logs.push(await readSide(side, { ...options, ...given[i] }));
  return { given, logs };
}

/** The text of a small file that `compare` takes in place of this store. It has no body, key or property. */
export function digest(store: string, options: DigestOptions = {}): Promise<string> {
  return explained(async () => {
    const focus = options.focus && { start: Number(options.focus.from), end: Number(options.focus.until) };
    if (focus && !(focus.start >= 0 && focus.start < focus.end))
      throw badOption('The focus must be two physical offsets, the lower one first.');
    return encodeDigest(await readSide(readLayout(store, options), options, focus));
  });
}

function reportOn(
  logs: Pair<Replica>,
  given: Pair<CompareSide>,
  found: Differences,
  group: GroupReport | null,
): CompareReport {
  const waysBack = findWaysBack(logs, found);
  const { isRelated, commonRecords, countsAreExact } = found;
  const ofLogs = judge(logs, found, waysBack);
  const judgement = isRelated ? judgeRejoin(logs, found, ofLogs) : ofLogs;
  const tables = {
    offsets: differingOffsets(logs),
    topics: differingEntries(logs, 'topics'),
    groups: differingEntries(logs, 'groups'),
  };
  if (isRelated) judgement.problems.push(...promotionProblems(logs), ...tableProblems(tables));
  if (areTwins(...logs))
    judgement.summary += say(
      " Both have one id, so one is a copy of the other's store. They cannot run side by side.",
      '两者的 id 相同，所以其中一份是另一份的拷贝。它们不能同时运行。',
    );
  const fork = isRelated ? found.fork : undefined;
  const kept = judgement.keep;
  const past =
    fork && fork.rejoinsAt === undefined && kept !== null && !group
      ? readPastFork([logs[kept], nameOf(kept)], [logs[otherSide(kept)], otherName(kept)], fork.first)
      : undefined;
  if (past) judgement.problems.push({ ...past.problem, side: kept! });
  for (const { node, ...problem } of group?.problems ?? [])
    if (!judgement.problems.some(({ code, side }) => code === problem.code && (side ?? node) === node))
      judgement.problems.push({ ...problem, ...(node !== undefined && { side: node as Side }) });
  const common = fork ? fork.common : found.lastCommon;
  const [from, until] = [Math.max(logs[0].start, logs[1].start), Math.min(endOf(logs[0]), endOf(logs[1]))];
  const sides = SIDES.map((side): ComparedSide => {
    const { store, role, layout, pieces, holes } = logs[side];
    const [first, last] = [pieces[0], pieces.at(-1)];
    const records = recordsOf(logs[side]);
    return {
      path: pathOf(given[side]),
      isDigest: !layout,
      store,
      role,
      log: first && last ? spanOf({ ...first, records, end: last.end, lastTime: last.lastTime }) : null,
      holes: holes.length,
      only: (['before', 'damaged', 'forked', 'after'] as const).flatMap((reason) => {
        const piece = isRelated ? found.only[side][reason] : undefined;
        return piece ? { reason, ...spanOf(piece) } : [];
      }),
    };
  });
  return {
    ok: judgement.problems.every(({ severity }) => severity !== 'error'),
    ...judgement,
    sides: sides as Pair<ComparedSide>,
    shared: from < until ? { from: BigInt(from), until: BigInt(until) } : null,
    commonRecords,
    lastCommon: common
      ? { physicalOffset: BigInt(common.last), end: BigInt(common.end), storeTimestamp: common.lastTime }
      : null,
    fork: fork ? describeFork(fork) : null,
    countsAreExact,
    cursors: differingCursors(logs),
    ...tables,
    next: [
      ...(past ? [past.step] : []),
      ...advise(logs, found, judgement, waysBack, group),
      ...(isRelated ? adviseOnTables(logs, judgement, tables) : []),
    ],
    group,
  };
}

function spanOf({ records, first, end, firstTime, lastTime }: Piece): RecordSpan {
  return { records, from: BigInt(first), until: BigInt(end), firstTime, lastTime };
}

function describeFork({ first, last, rejoinsAt }: Fork): CompareReport['fork'] {
  const [from, until] = [BigInt(first), BigInt(last)];
  return { exact: from === until, from, until, rejoinsAt: rejoinsAt === undefined ? null : BigInt(rejoinsAt) };
}
