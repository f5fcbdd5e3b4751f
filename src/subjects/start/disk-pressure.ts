// A broker deletes log files ahead of time when their disk is nearly full (`CleanCommitLogService`, and DLedger's own).

import fs from 'node:fs';
import { OffsetFinder } from '../../broker/offset-finder.js';
import { possibleEras } from '../../broker/possible-releases.js';
import { amount, Tally, type Precision, type StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import type { Doubt, DraftFinding } from '../../findings/finding.js';
import type { Era } from '../../releases/eras.js';
import { readsKey, settingsIn } from '../../releases/settings.js';
import { isCopy } from '../../store/conf.js';
import { ifPossible } from '../../store/errors.js';
import { statOf } from '../../store/read.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import { withoutLight } from '../../survey/queues/light-queues.js';
import { isComplete, type Survey } from '../../survey/survey.js';
import { firstUnreadBy } from '../../survey/unread.js';
import { count, excerpt, joinWithAnd, listed, number } from '../../text/wording.js';
import type { CheckContext, Context } from '../subject.js';
import { finding } from './findings.js';
import { expiringFiles, parkedBefore } from './retention.js';
import { say, sentences } from '../../formats/voice.js';

const clamp = (value: number, least: number, most: number) => Math.min(most, Math.max(least, value));

interface Pressure {
  dir: string;
  percent: number;
  /** It deletes files whatever their age, and not only those that have expired. */
  isForced: boolean;
  refusesSends: boolean;
  files: number;
  unread: Tally<string>;
  precision: Precision;
}

/** How full a folder's disk is for the broker, once these bytes are freed. */
function percentOf(dir: string, isAsDf: boolean): (freed: number) => number {
  const { bsize = 0, blocks = 0, bfree = 0, bavail = 0 } = ifPossible(() => fs.statfsSync(dir)) ?? {};
  const [used, size] = [(blocks - bfree) * bsize, (isAsDf ? blocks - bfree + bavail : blocks) * bsize];
  return (freed) => (size > 0 ? (isAsDf ? Math.ceil : Number)((100 * (used - freed)) / size) : 0);
}

function findPressure(survey: Context, era: Era): Pressure | undefined {
  const { root, conf, log, logDirs, logKind } = survey.layout;
  const settings = settingsIn(era.span.from, conf?.properties ?? new Map());
  const { cleanFileForciblyEnable: mayForce = true, diskMaxUsedSpaceRatio = 75 } = settings;
  const own = logKind.recoversItself ? {} : settings;
  const { diskSpaceCleanForciblyRatio = 85, diskSpaceWarningLevelRatio = 90, deleteFileBatchMax = 10 } = own;
  const full = clamp(diskSpaceWarningLevelRatio, 35, 90);
  const [forcing, expiring] = [
    Math.min(full, clamp(diskSpaceCleanForciblyRatio, 30, 85)),
    clamp(diskMaxUsedSpaceRatio, 10, 95),
  ];

  // Of several log folders the emptiest counts, and then the folder of the queues.
  const isAsDf = era.diskSize === 'as-df';
  const disks = [...logDirs, root].map((dir) => ({
    dir,
    device: statOf(dir)?.dev,
    percent: percentOf(dir, isAsDf),
    freed: 0,
  }));
  const fullest = () => {
    const [ofQueues, ...ofLog] = disks.map(({ dir, percent, freed }) => ({ dir, percent: percent(freed) })).reverse();
    const [emptiest = ofQueues!] = ofLog.sort((a, b) => a.percent - b.percent);
    return emptiest.percent >= ofQueues!.percent ? emptiest : ofQueues!;
  };
  const first = fullest();
  if (first.percent <= Math.min(forcing, expiring)) return undefined;

  const expired = expiringFiles(survey, logKind.recoversItself ? -3_600_000 : 0).length;
  const isForced = mayForce && first.percent > forcing;
  let files = 0;
  for (;;) {
    const { percent } = fullest();
    const limit =
      mayForce && percent > forcing ? log.segments.length - 1 : percent > Math.min(forcing, expiring) ? expired : 0;
    const round = log.segments.slice(files, Math.max(files, Math.min(limit, files + Math.max(1, deleteFileBatchMax))));
    if (round.length === 0) break;
    files += round.length;
    for (const stats of round.map((file) => statOf(file.path)))
      for (const disk of disks) if (disk.device === stats?.dev) disk.freed += (stats?.blocks ?? 0) * 512;
  }
  // Queue and index files go too, and new messages come, so only a disk that stays full gives a sure count.
  const precision = files === log.segments.length - 1 && isComplete(survey) && !survey.readFrom ? 'exact' : 'about';
  const unread = unreadBefore(survey, files > 0 ? log.segments[files]!.start : 0, isForced);
  return { ...first, isForced, refusesSends: fullest().percent > full, files, unread, precision };
}

/** Retention is meant for topics that no group reads, and for groups that it has overtaken before. */
function unreadBefore(survey: Context, until: number, isForced: boolean): Tally<string> {
  const unread = new Tally<string>();
  if (until === 0) return unread;
  const [finder, firstUnread] = [new OffsetFinder(survey), firstUnreadBy(survey, !isForced)];
  for (const queue of withoutLight(survey.audits)) {
    const { tiered, compacted } = new ServedQueue(survey.layout, queue, queue);
    const first = Math.max(firstUnread(queue), tiered?.max ?? 0, compacted?.max ?? 0);
    if (!isSystemTopic(queue.topic)) unread.add(queue.topic, finder.queueOffsetAt(queue, until) - first);
  }
  for (const { fate } of parkedBefore(survey, until)) if (fate !== 'skipped') unread.add('', 1);
  return unread;
}

/** The checks and the forecast must see the same disk. */
const pressures = new WeakMap<Survey['audits'], Map<string, Pressure | undefined>>();

function pressureOn(survey: Context, era = possibleEras(survey).at(-1)!): Pressure | undefined {
  const known = pressures.get(survey.audits) ?? new Map<string, Pressure | undefined>();
  pressures.set(survey.audits, known);
  const key = `${era.diskSize} ${readsKey(era.span.from, 'diskSpaceCleanForciblyRatio')}`;
  if (!known.has(key)) known.set(key, findPressure(survey, era));
  return known.get(key);
}

function describe({ files, unread, precision, isForced }: Pressure): string {
  const names = unread.largestFirst().map(([topic]) => excerpt(topic) || 'delayed messages');
  const cost =
    unread.total > 0 ? `${amount(unread.total, precision, 'unread message')} (${listed(names)})` : 'nothing unread';
  return `${count(files, isForced ? 'log file' : 'expired log file')}, with ${cost}`;
}

export function* checkDisk(context: CheckContext): Generator<DraftFinding> {
  const pressure = pressureOn(context);
  if (!pressure) return;
  const { dir, percent, isForced, refusesSends, files, unread } = pressure;
  if (unread.total === 0 && !refusesSends && !(isForced && files > 0)) return;
  const deletes = say(
    `deletes ${describe(pressure)}`,
    `删除 ${number(files)} 个 CommitLog 文件，其中未消费的消息约有 ${number(unread.total)} 条`,
  );
  const harms = [files > 0 ? deletes : [], refusesSends ? say('refuses sends', '拒绝发送') : []].flat();
  const when = context.broker ? 'The broker' : 'About a minute after its start, the broker';
  const isOther = isCopy(context.layout);
  yield finding('disk-nearly-full', `The disk of ${excerpt(dir)} is ${Math.ceil(percent)}% full.`, {
    severity: isOther ? 'info' : unread.total > 0 ? 'error' : 'warning',
    messages: unread.total || undefined,
    consequence: sentences(
      isOther &&
        say(
          "broker.conf names another folder, so this may not be the broker's disk. If it is:",
          'broker.conf 指定的是另一个目录，所以这可能不是 Broker 的磁盘。如果是：',
        ),
      say(
        `${when} ${joinWithAnd(harms)}.`,
        `${context.broker ? '' : '启动约一分钟后，'}Broker 会${harms.join('，并')}。`,
      ),
    ),
    remedy:
      unread.total > 0
        ? undefined
        : say(
            'Free space on that disk, but delete nothing in the store.',
            '请在该磁盘上腾出空间，但不要删除存储目录中的任何内容。',
          ),
  });
}

export function diskEffects({ era }: Start, survey: Context): StartEffect[] {
  const pressure = isCopy(survey.layout) ? undefined : pressureOn(survey, era);
  if (!pressure || (pressure.unread.total === 0 && !(pressure.isForced && pressure.files > 0))) return [];
  const { unread, precision } = pressure;
  const message = `Deletes ${describe(pressure)}, about a minute after the start: the disk is nearly full.`;
  return [{ fate: 'cut', part: 'disk', messages: unread.total, precision, message }];
}

export function diskUnknowns(survey: Context): Doubt[] {
  const pressure = isCopy(survey.layout) ? pressureOn(survey) : undefined;
  if (!pressure?.isForced || pressure.unread.total === 0) return [];
  const what = `Whether the broker's disk is as full as this one, where it would delete ${describe(pressure)}.`;
  return [
    {
      what,
      toSettle: say(
        'Run verify where the store has the path that broker.conf gives it.',
        '请在存储位于 broker.conf 所给路径的机器上运行 verify。',
      ),
    },
  ];
}
