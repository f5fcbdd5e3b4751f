import { say } from '../../../formats/voice.js';
import { readControllerFiles } from '../../../store/controller-files.js';
import { committedEndOf } from '../../../store/dledger/agreement.js';
import type { StoreLayout } from '../../../store/layout.js';
import { recordsNotOn } from '../../../store/peer.js';
import { isElected, progressOf } from '../../../store/replication.js';
import type { Survey } from '../../../survey/survey.js';
import { commandFor, shellWord } from '../../../text/commands.js';
import { count, size } from '../../../text/wording.js';
import type { RepairContext } from '../../subject.js';
import { hasTimers, timerObstacle } from '../../timers/analyse.js';
import { limitOn } from '../../why-not.js';
import { compareLogs } from '../replicas/compare-logs.js';
import { sideThatWentOn, type Differences } from '../replicas/differences.js';
import { readPastFork } from '../replicas/read-past-fork.js';
import { readReplica } from '../replicas/replica.js';
import { holesOf, type LogPart } from './holes.js';
import { findLostOffsets } from './lost-offsets.js';
import { unitsPastEnd, zeroLog } from './tail.js';

/** Cuts a replica back to the last record that it shares with the one that it must follow. Any other fork is left, with a note. */
export async function cutFork(context: RepairContext, peer: StoreLayout): Promise<LogPart> {
  const { survey } = context;
  const { found, ours, theirs } = await compareWith(context, peer);
  const { fork } = found;
  const overruled = isElected(survey.layout) ? overruledFrom(survey, peer, found) : undefined;
  const start = overruled ?? fork?.common?.end;
  if (start === undefined) return { steps: [], patches: [] };
  const obstacle = obstacleTo(context, peer, found, overruled !== undefined);
  if (obstacle !== undefined) {
    const compare = `${commandFor(survey, 'compare')} ${shellWord(peer.root)}`;
    const note = say(
      `This log and the peer's part at offset ${fork?.first ?? start}, and the fork is left as it is. ${obstacle} See \`${compare}\`.`,
      `这份 CommitLog 与对端的在偏移量 ${fork?.first ?? start} 处分叉，分叉保持原样。${obstacle}请参见 \`${compare}\`。`,
    );
    return { steps: [], patches: [], notes: [note] };
  }

  const { layout, log } = survey;
  const end = Math.max(log.end, log.tail?.end ?? 0);
  const records = Array.from(recordsNotOn(layout, peer, start, end), ({ record }) => record.physicalOffset);
  // Units can outlast their records, in a hole or past the end.
  const holes = [
    ...findLostOffsets(survey, holesOf(survey)).filter((hole) => hole.start >= start),
    unitsPastEnd(survey),
  ];
  const what = `${count(records.length, 'message')} that this ${overruled === undefined ? 'slave has and its master' : 'replica has and the one elected after it'} has not`;
  const past = readPastFork([theirs, 'the peer'], [ours, 'this replica'], start);
  const description = `Cut the log at offset ${start}, after the last record that it shares with the peer, and zero the ${size(end - start)} after it.`;
  return {
    patches: zeroLog(layout, { start, end }),
    steps: [{ kind: 'cut-fork', physicalOffset: BigInt(start), length: end - start, description }],
    losses: [{ what, layout, records, holes }],
    notes: [
      say(
        `${overruled === undefined ? 'Start this broker as a slave: it copies the rest from its master' : 'Start the peer first, and this broker once another is master'}. Send the exported messages again if they matter.`,
        `${overruled === undefined ? '请把这个 Broker 作为 Slave 启动：它会从 Master 同步其余数据' : '请先启动对端，等别的副本成为 Master 后再启动这个 Broker'}。如果导出的消息重要，请重新发送。`,
      ),
      ...(past ? [`${past.problem.message} ${past.step.text}`, ...past.step.commands] : []),
    ],
  };
}

/** Where the records begin that the group has gone on without, if the peer's term or epoch shows that. */
function overruledFrom(survey: Survey, peer: StoreLayout, found: Differences): number | undefined {
  const { layout, log } = survey;
  const [[ours], [theirs]] = [progressOf(layout), progressOf(peer)];
  const common = found.fork?.common?.end;
  // A follower drops such entries by itself, but not the units that it has given them.
  if (layout.logKind.awaitsCommit)
    return theirs > ours && common !== undefined && common < Math.min(committedEndOf(layout), committedEndOf(peer))
      ? common
      : undefined;
  // Without its epochs, only the store times show which side went on.
  if (ours === -Infinity ? sideThatWentOn(found) !== 1 : theirs <= ours) return undefined;
  const begun = Number(readControllerFiles(peer)?.loaded?.epochs.find(({ epoch }) => epoch > ours)?.startOffset);
  // The new master may have taken no message yet.
  return common ?? (!found.fork && found.lastCommon?.end === begun && begun < log.end ? begun : undefined);
}

/** A store that will not be cut is owed only a note, so its log is not read again from the start for that. */
async function compareWith({ survey, options }: RepairContext, peer: StoreLayout) {
  const { layout, log, role } = survey;
  const { jobs, maxRate, signal, onProgress } = options;
  const peerEnd = (peer.log.segments.at(-1)?.start ?? 0) - peer.logFileSize;
  const nearEnd = Math.min(log.end, peerEnd, log.damages.at(-1)?.start ?? Infinity) - layout.logFileSize;
  const from = role === 'slave' || isElected(layout) ? Math.max(log.start, peer.log.segments[0]?.start ?? 0) : nearEnd;
  const scan = { jobs, maxRate, signal, onProgress };
  const ours = await readReplica(layout, { ...options, ...scan }, { from });
  const theirs = await readReplica(peer, scan, { from });
  return { ours, theirs, found: await compareLogs([ours, theirs], scan) };
}

/** The role alone is not enough: a conf can be stale after a promotion, and two stores are easily swapped. */
function obstacleTo(
  { survey, options }: RepairContext,
  peer: StoreLayout,
  found: Differences,
  isOverruled: boolean,
): string | undefined {
  const wentOn = isOverruled ? 1 : sideThatWentOn(found);
  if (!isOverruled && (isElected(survey.layout) || isElected(peer)))
    return say('The next election settles which side is kept.', '保留哪一方由下次选举决定。');
  if (wentOn === 0)
    return say(
      'This is the side that went on, so it is the peer that needs cutting.',
      '继续写入的是这一方，所以需要截断的是对端。',
    );
  if (wentOn === undefined)
    return say(
      'The store times do not show that the peer is the side that went on.',
      '从存储时间看不出继续写入的是对端。',
    );
  if (limitOn('rebuild-queue', survey.layout))
    return say(
      'Queues under double write could not follow a cut. With --empty, it copies the log anew.',
      '双写模式下的队列无法跟随截断。加上 --empty，它会重新全量同步。',
    );
  if (hasTimers(survey) && timerObstacle(survey) !== undefined)
    return say(
      'Its timers are kept in RocksDB or in snapshots, and could not follow a cut. With --empty, it copies the log anew.',
      '它的定时消息保存在 RocksDB 或快照中，无法跟随截断。加上 --empty，它会重新全量同步。',
    );
  if (!isOverruled && survey.role === 'master')
    return say(
      'This store is a master. If it is to follow the peer, give --role slave.',
      '这份存储是 Master。如果要让它跟随对端，请加上 --role slave。',
    );
  if (!isOverruled && survey.role === undefined)
    return say(
      'If this store is the slave, give its --conf or --role slave to cut it back.',
      '如果这份存储是 Slave，请加上它的 --conf 或 --role slave 来截断它。',
    );
  return options.only
    ? say('Run the repair without --only to cut it back.', '请去掉 --only 再运行修复，以截断它。')
    : undefined;
}
