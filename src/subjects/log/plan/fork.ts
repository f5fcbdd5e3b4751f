import type { StoreLayout } from '../../../store/layout.js';
import { recordsNotOn } from '../../../store/peer.js';
import { isElected } from '../../../store/replication.js';
import { commandFor, shellWord } from '../../../text/commands.js';
import { count, size } from '../../../text/wording.js';
import type { RepairContext } from '../../subject.js';
import { hasTimers, timerObstacle } from '../../timers/analyse.js';
import { limitOn } from '../../why-not.js';
import { compareLogs } from '../replicas/compare-logs.js';
import { sideThatWentOn, type Differences } from '../replicas/differences.js';
import { readReplica } from '../replicas/replica.js';
import { holesOf, type LogPart } from './holes.js';
import { findLostOffsets } from './lost-offsets.js';
import { unitsPastEnd, zeroLog } from './tail.js';

/** Cuts a slave back to the last record that it shares with its master. Any other fork is left, with a note. */
export async function cutFork(context: RepairContext, peer: StoreLayout): Promise<LogPart> {
  const { survey } = context;
  const found = await compareWith(context, peer);
  const { fork } = found;
  if (!fork?.common) return { steps: [], patches: [] };
  const obstacle = obstacleTo(context, peer, found);
  if (obstacle !== undefined) {
    const compare = `${commandFor(survey, 'compare')} ${shellWord(peer.root)}`;
    const note = `This log and the peer's fork at offset ${fork.first}, and the fork is left as it is. ${obstacle} See \`${compare}\`.`;
    return { steps: [], patches: [], notes: [note] };
  }

  const { layout, log } = survey;
  const [start, end] = [fork.common.end, Math.max(log.end, log.tail?.end ?? 0)];
  const records = Array.from(recordsNotOn(layout, peer, start, end), ({ record }) => record.physicalOffset);
  // Units can outlast their records, in a hole or past the end.
  const holes = [
    ...findLostOffsets(survey, holesOf(survey)).filter((hole) => hole.start >= start),
    unitsPastEnd(survey),
  ];
  const what = `${count(records.length, 'message')} that this slave has and its master has not`;
  const description = `Cut the log at offset ${start}, after the last record that it shares with the peer, and zero the ${size(end - start)} after it.`;
  return {
    patches: zeroLog(layout, { start, end }),
    steps: [{ kind: 'cut-fork', physicalOffset: BigInt(start), length: end - start, description }],
    losses: [{ what, layout, records, holes }],
    notes: [
      'Start this broker as a slave: it copies the rest from its master. Send the exported messages again if they matter.',
    ],
  };
}

/** A store that will not be cut is owed only a note, so its log is not read again from the start for that. */
async function compareWith({ survey, options }: RepairContext, peer: StoreLayout): Promise<Differences> {
  const { layout, log, role } = survey;
  const { jobs, maxRate, signal, onProgress } = options;
  const peerEnd = (peer.log.segments.at(-1)?.start ?? 0) - peer.logFileSize;
  const nearEnd = Math.min(log.end, peerEnd, log.damages.at(-1)?.start ?? Infinity) - layout.logFileSize;
  const from = role === 'slave' ? Math.max(log.start, peer.log.segments[0]?.start ?? 0) : nearEnd;
  const scan = { jobs, maxRate, signal, onProgress };
  const ours = await readReplica(layout, { ...options, ...scan }, { from });
  return compareLogs([ours, await readReplica(peer, scan, { from })], scan);
}

/** The role alone is not enough: a conf can be stale after a promotion, and two stores are easily swapped. */
function obstacleTo({ survey, options }: RepairContext, peer: StoreLayout, found: Differences): string | undefined {
  const wentOn = sideThatWentOn(found);
  if (isElected(survey.layout) || isElected(peer))
    return 'Where the master is elected, a replica cuts its own log when it rejoins.';
  if (wentOn === 0) return 'This is the side that went on, so it is the peer that needs cutting.';
  if (wentOn === undefined) return 'The store times do not show that the peer is the side that went on.';
  if (limitOn('rebuild-queue', survey.layout))
    return 'Queues under double write could not follow a cut. Save its own messages with dump, and see "Syncing a replica anew" in the runbook.';
  if (hasTimers(survey) && timerObstacle(survey) !== undefined)
    return 'Its timers are kept in RocksDB or in snapshots, and could not follow a cut. Save its own messages with dump, and see "Syncing a replica anew" in the runbook.';
  if (survey.role === 'master') return 'This store is a master. If it is to follow the peer, give --role slave.';
  if (survey.role === undefined) return 'If this store is the slave, give its --conf or --role slave to cut it back.';
  return options.only ? 'Run the repair without --only to cut it back.' : undefined;
}
