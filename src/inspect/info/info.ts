import { findLikelyRelease } from '../../broker/possible-releases.js';
import type { FindingCode } from '../../findings/codes.js';
import { isAbsent } from '../../store/config/config-file.js';
import { readControllerFiles } from '../../store/controller-files.js';
import { measureDiskUse, volumesOf } from '../../store/disk-use.js';
import { explained } from '../../store/errors.js';
import { outlineOf, readRepairs } from '../../store/journals.js';
import { kindsOf, queueKey, storePath } from '../../store/layout.js';
import { recordAt, recordFrom } from '../../store/log/log-reader.js';
import { listLayout } from '../../store/scan/list-layout.js';
import { withThreads } from '../../store/scan/scan-log.js';
import { segmentAt } from '../../store/segment-set.js';
import { analyseLevels, fateOf, type Level } from '../../subjects/delays/levels.js';
import type { Finding } from '../../subjects/index.js';
import { analysePop } from '../../subjects/pop/analyse.js';
import { popStatus } from '../../subjects/pop/status.js';
import { analyseTimers, hasTimers, timerObstacle } from '../../subjects/timers/analyse.js';
import { timerStatus } from '../../subjects/timers/status.js';
import { findOpenTransactions } from '../../subjects/transactions/open.js';
import { judgeTables } from '../../survey/config/tables.js';
import { hasFault } from '../../survey/queues/queue-state.js';
import { surveyStore } from '../../survey/survey-store.js';
import {
  absentLog,
  copiesMayBeElsewhere,
  isComplete,
  logDamage,
  type Survey,
  type SurveyOptions,
} from '../../survey/survey.js';
import { HALF_TOPIC, OP_TOPIC, ROCKSDB_HALF_TOPIC } from '../../survey/transaction-records.js';
import { commandLine } from '../../text/commands.js';
import { count, number } from '../../text/wording.js';
import { runChecks } from '../../verify/run-checks.js';
import { levelStatus } from '../../verify/verify.js';
import { listGroups } from './groups.js';
import { listOldestFiles } from './oldest-files.js';
import type { InfoReport, Need, NeededFile } from './report.js';
import { listRetries, listTopics, TopicSizes } from './topics.js';

export type InfoOptions = SurveyOptions;

/** Says what a store holds and who is behind, without changing it. It reads past damage, and lists that in `problems`. */
export function info(store: string, options: InfoOptions = {}): Promise<InfoReport> {
  return explained(async () => {
    const { signal } = options;
    const sizes = new TopicSizes();
    const { survey, repairs, disk } = await withThreads(store, options, async (threads) => {
      const initial = await listLayout(threads, store, options);
      const repairs = readRepairs(initial.root, () => undefined);
      const extent = { from: 0, forRebuild: false, threads, onRange: sizes.addRange.bind(sizes) };
      const scanning = surveyStore(initial, repairs, options, extent);
      const [survey, disk] = await Promise.all([scanning, measureDiskUse(initial, signal)]);
      return { survey, repairs, disk };
    });
    const { layout } = survey;
    const leftOut = listLeftOut(survey);
    const answers = (part: string) => leftOut.every((each) => each.part !== part);

    const release = findLikelyRelease(survey);
    const levels = isComplete(survey) ? analyseLevels(survey) : [];
    const audits = answers('queues') ? survey.audits.values() : [];
    const topics = listTopics(layout, audits, sizes, options.brokerVersion ?? release.from);
    const { groups = [], needs = [] } = answers('groups') ? await listGroups(survey, topics, signal) : {};
    const open = answers('transactions') ? await findOpenTransactions(survey, options) : undefined;
    const timers = answers('timers') ? describeTimers(survey) : undefined;

    needs.push(...needsOfLevels(survey, levels));
    const inFlight = analysePop(survey)?.flights[0]?.record.physicalOffset;
    const oldest = { transaction: open?.listed[0]?.physicalOffset, timer: timers?.oldest, 'in-flight': inFlight };
    for (const kind of ['transaction', 'timer', 'in-flight'] as const) {
      const at = oldest[kind];
      if (at === undefined) continue;
      needs.push({ kind, physicalOffset: BigInt(at), storeTimestamp: recordAt(layout, at)?.storeTimestamp ?? null });
    }

    const findings = runChecks({ ...survey, levels, repairs, errorsAnd: SHOWN_WARNINGS });
    return {
      store: layout.root,
      live: survey.broker !== undefined,
      layout: describeLayout(survey),
      controller: describeController(survey),
      release,
      log: describeLog(survey),
      ...disk,
      volumes: volumesOf([layout.root, ...layout.logDirs]),
      topics,
      groups,
      delayLevels: levels.map(levelStatus),
      retries: listRetries(survey, topics, levels, answers('queues')),
      transactions: open ? { open: open.listed.length + open.unlisted, list: open.listed } : null,
      timers: timers?.counts ?? null,
      pop: popStatus(survey),
      oldestFiles: answers(NEEDED)
        ? listOldestFiles(survey, { groups, needs, levels, transactions: open?.listed ?? [] })
        : null,
      repairs: repairs.map((repair) => ({ ...outlineOf(repair), givenUp: repair.journal.givenUp ?? null })),
      oldestNeeded: answers('oldest needed file') ? findOldestNeeded(survey, needs) : null,
      problems: listProblems(survey, levels, findings, commandLine('verify', layout.root, options)),
      leftOut,
    };
  });
}

function describeLayout({ layout, role, broker }: Survey): InfoReport['layout'] {
  const { logDirs, logFileSize, aborted } = layout;
  return { ...kindsOf(layout), logDirs, logFileSize, role: role ?? null, crashed: aborted && !broker };
}

function describeController({ layout }: Survey): InfoReport['controller'] {
  const files = readControllerFiles(layout);
  if (!files) return null;
  const { loaded, confirmOffset, identity } = files;
  return { epochs: loaded?.epochs ?? [], confirmOffset: BigInt(confirmOffset), identity: identity?.value ?? null };
}

function describeLog({ layout, log }: Survey): InfoReport['log'] {
  const starts = [log.start, ...layout.log.segments.map(({ start }) => start)];
  if (log.damages[0]) starts.push(log.damages[0].end);
  const first = starts.sort((a, b) => a - b).find((start) => recordFrom(layout, start));
  return {
    files: layout.log.segments.length,
    records: log.records,
    minOffset: BigInt(log.start),
    maxOffset: BigInt(log.end),
    firstTime: first === undefined ? null : (recordFrom(layout, first)?.storeTimestamp ?? null),
    lastTime: log.lastTimestamp ?? null,
  };
}

/** `oldest` is the physical offset of the first record that the wheel still needs. */
function describeTimers(survey: Survey): { counts: InfoReport['timers']; oldest: number | undefined } {
  const timers = analyseTimers(survey);
  const { pending = 0, stuck = 0, skipped = 0, expired = 0 } = timerStatus(survey) ?? {};
  const counts = { pending, stuck, skipped, expired };
  for (const { fate, cancels, physicalOffset } of timers?.unfinished() ?? []) {
    if (!cancels && (fate === 'pending' || fate === 'stuck')) return { counts, oldest: physicalOffset };
  }
  return { counts, oldest: undefined };
}

/** Each level's oldest undelivered message. A skipped one counts, since it can be recovered while its record lasts. */
function needsOfLevels(survey: Survey, levels: readonly Level[]): Need[] {
  return levels.flatMap((level): Need | [] => {
    for (const parked of level.history.unfinished()) {
      if (parked.delivered || parked.physicalOffset < survey.log.start) continue;
      const fate = fateOf(parked, level, survey);
      if (fate === 'skipped' && copiesMayBeElsewhere(survey.layout)) continue;
      const { physicalOffset, storeTimestamp } = parked;
      return { kind: 'delay-level', level: level.level, fate, physicalOffset: BigInt(physicalOffset), storeTimestamp };
    }
    return [];
  });
}

function findOldestNeeded({ layout }: Survey, needs: readonly Need[]): NeededFile | null {
  const fileOf = ({ physicalOffset }: Need) => segmentAt(layout.log, Number(physicalOffset), layout.logFileSize);
  const sorted = needs.toSorted((a, b) => Number(a.physicalOffset - b.physicalOffset));
  const oldest = sorted.find(fileOf);
  if (!oldest) return null;
  const { path, start } = fileOf(oldest)!;
  const older = layout.log.segments.filter((segment) => segment.start < start);
  return {
    file: storePath(layout.root, path),
    olderFiles: older.length,
    olderBytes: older.reduce((sum, { allocated }) => sum + allocated, 0),
    neededBy: sorted.filter(
      ({ physicalOffset }) => physicalOffset >= start && physicalOffset < start + layout.logFileSize,
    ),
  };
}

const NEEDED = 'oldest needed file';

/** What `info` cannot answer. It says so, where a figure would be wrong. Each part has the first reason that applies. */
function listLeftOut(survey: Survey): InfoReport['leftOut'] {
  const { layout, audits, missingFiles } = survey;
  const reasons = new Map<string, string>();
  const leave = (reason: string | false | undefined, ...parts: string[]) => {
    for (const part of parts) if (reason && !reasons.has(part)) reasons.set(part, reason);
  };
  const ofQueues = ['queues', 'groups', 'delay levels', 'transactions', 'timers', NEEDED];
  leave(!survey.compared && 'The RocksDB database of the queues cannot be read.', ...ofQueues);
  // Units that point past the end of the log are dropped, so every queue would seem shorter than it is.
  leave(absentLog(survey).length > missingFiles.length && 'The newest log files are absent.', ...ofQueues);
  leave(missingFiles.length > 0 && 'Log files are absent.', 'delay levels', NEEDED);
  leave(offsetsObstacle(survey), 'groups', NEEDED);

  const damaged = [...audits.values()].filter((queue) => hasFault(queue, 'units-wrong', 'units-missing'));
  const isDamaged = (...topics: string[]) => damaged.some(({ topic }) => topics.includes(topic));
  const reason = 'Queues do not match the log.';
  leave(isDamaged(HALF_TOPIC, OP_TOPIC) && reason, 'transactions');
  leave(hasTimers(survey) && timerObstacle(survey), 'timers', NEEDED);
  leave(damaged.length > 0 && reason, NEEDED);

  const unread = 'mqstore does not read them.';
  leave(layout.queues.has(queueKey(ROCKSDB_HALF_TOPIC, 0)) && unread, 'transactions kept in RocksDB');
  return [...reasons].map(([part, why]) => ({ part, reason: why }));
}

function offsetsObstacle(survey: Survey): string | undefined {
  const offsets = judgeTables(survey)?.offsets;
  if (!offsets) return `The offsets were not read. ${survey.config.unread ?? ''}`;
  const { config, wiped, missing } = offsets;
  if (wiped ?? missing) return `The offsets of ${config.file} are lost.`;
  return (config.loaded ?? isAbsent(config)) ? undefined : `${config.file} cannot be read.`;
}

const SHOWN_WARNINGS: FindingCode[] = ['delay-messages-skipped', 'timer-messages-skipped'];

/** What is wrong, in a line each, as `verify` judges it. `verifyCommand` serves where a finding has no command. */
function listProblems(survey: Survey, levels: Level[], findings: Finding[], verifyCommand: string) {
  const problems: InfoReport['problems'] = [];
  const report = (code: FindingCode, messages: number | undefined, message: string, command = verifyCommand) =>
    problems.push({ code, messages: messages ?? null, message, command });
  const errors = findings.filter(({ severity }) => severity === 'error');
  const skips = findings.filter(({ code }) => code === 'delay-messages-skipped');
  const stalls = errors.filter(({ code }) => code === 'delay-offset-beyond-queue');
  const add = (fate: 'stuck' | 'skipped', [cause]: Finding[]) => {
    const affected = levels.filter((level) => level[fate] > 0);
    const total = affected.reduce((sum, level) => sum + level[fate], 0);
    if (total === 0) return;
    const where = `${affected.length === 1 ? 'level' : 'levels'} ${affected.map(({ level }) => level).join(', ')}`;
    const code = fate === 'skipped' ? 'delay-messages-skipped' : (cause ?? errors[0])?.code;
    report(
      code ?? 'delay-level-blocked',
      total,
      `${count(total, 'delayed message')} ${fate} at ${where}.`,
      cause?.command,
    );
  };
  add('stuck', stalls);
  if (skips.length > 0) add('skipped', skips);
  const passed = findings.find(({ code }) => code === 'timer-messages-skipped');
  if (passed) report(passed.code, passed.messages, passed.message, passed.command);

  const told = new Set([...skips, ...stalls.filter(({ messages }) => messages)]);
  const others = errors.filter((error) => !told.has(error));
  const holes = logDamage(survey).reduce((sum, { places }) => sum + places, absentLog(survey).length);
  if (holes > 0) {
    report(
      logDamage(survey).length > 0 ? 'commitlog-damaged' : 'commitlog-file-missing',
      undefined,
      `The log cannot be read in ${count(holes, 'place')}. The figures are of the rest.`,
    );
  } else if (others.length > 0) {
    const total = others.reduce((sum, { standsFor = 1 }) => sum + standsFor, 0);
    report(
      others[0]!.code,
      others[0]!.messages,
      `${others[0]!.message}${total > 1 ? ` That is one of ${number(total)} errors.` : ''}`,
    );
  }
  return problems;
}
