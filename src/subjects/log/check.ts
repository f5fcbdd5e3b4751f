import path from 'node:path';
import { byRepair, type DraftFinding } from '../../findings/finding.js';
import { NAME_OTHER_FOLDER } from '../../findings/manual-steps.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { storePath } from '../../store/layout.js';
import type { Damage } from '../../store/log/segment-walker.js';
import type { LogRange } from '../../store/segment-set.js';
import { claimOf, truthOf } from '../../survey/log/alterations.js';
import { withoutLight } from '../../survey/queues/light-queues.js';
import { absentLog, logDamage, nextCut, unitsAhead, type Survey } from '../../survey/survey.js';
import { count, excerpt, joinWithAnd, number } from '../../text/wording.js';
import { keepsTornEntry } from '../dledger/faults.js';
import { placeInLog, type CheckContext } from '../subject.js';
import { finding } from './findings.js';
import { repairAt } from './obstacles.js';
import { say } from '../../formats/voice.js';

const CUT_TAIL = say(
  'Stop the supervisor. Restore the bytes from a replica with --peer, or else cut the log there with --accept-loss.',
  '停掉 systemd 等守护程序。用 --peer 从副本恢复这些字节，或者用 --accept-loss 把 CommitLog 截断在那里。',
);

/** No tail is cut while a hole stays. */
const CUTTING = ['patch-log', 'use-log'] as const;

export function* checkLog(context: CheckContext): Generator<DraftFinding> {
  const { log, audits } = context;
  const damages = logDamage(context);
  const absent = absentLog(context);
  const unreadable = withoutLight(audits).reduce((sum, audit) => sum + (audit.unreadable?.count ?? 0), 0);
  // Units are counted for all unreadable places together, so the count can go only to a lone one.
  const lone = damages.length + absent.length === 1 && context.compared;

  yield* checkDamage(context, damages, lone ? unreadable : undefined);
  yield* checkAbsentFiles(context, absent, lone ? unreadable + unitsAhead(context) : undefined);
  for (const offset of log.checksumFailures) {
    const message = `The record at offset ${offset} fails its __CRC32#, while those on both sides of it pass.`;
    yield finding('record-checksum-mismatch', message, {
      ...placeInLog(context, offset),
      messages: 1,
      needs: ['patch-log'],
    });
  }
  yield* checkAlterations(context);
  yield* checkTail(context, damages);
  // A running broker writes over the padding of its last write.
  const stale = log.stale.filter(({ start }) => start < context.settled);
  if (stale[0]) {
    const records = count(
      stale.reduce((sum, run) => sum + run.count, 0),
      'stale record',
    );
    const message = `The log holds ${records}, the first at offset ${stale[0].start}.`;
    yield finding('commitlog-stale-records', message, placeInLog(context, stale[0].start));
  }

  const isWhole = context.readFrom === undefined && damages.length + absent.length === 0;
  if (log.records === 0 && isWhole && unitsAhead(context) === 0)
    yield finding('store-empty', 'The store is empty: its log holds no messages.');
}

const REASONS = {
  neighbours: 'the records around it',
  unit: 'the units',
  topics: 'the known topics',
  properties: 'its own properties',
  peer: 'the peer',
  index: 'the key index',
};

function* checkAlterations(context: CheckContext): Generator<DraftFinding> {
  const { records, badProperties } = context.altered;
  for (const altered of records) {
    const { place, reasons } = altered;
    const { physicalOffset } = altered.record;
    const [claim, truth] = [claimOf(altered), truthOf(altered)];
    const evidence = truth
      ? `By ${joinWithAnd(reasons.map((each) => REASONS[each]))}, ${truth}.`
      : 'The store has no such queue.';
    yield finding('record-header-mismatch', `The record at offset ${physicalOffset} ${claim}. ${evidence}`, {
      ...placeInLog(context, Number(physicalOffset)),
      ...(place && { topic: place.topic, queueId: place.queueId, queueOffset: BigInt(place.queueOffset) }),
      messages: 1,
      ...byRepair('patch-log'),
    });
  }
  for (const { record, cause } of badProperties) {
    const { topic, queueId, queueOffset, physicalOffset } = record;
    const message = `The properties of the record at offset ${physicalOffset}, queue offset ${queueOffset} of ${excerpt(topic)}/${queueId}, are damaged: ${cause}.`;
    const place = { ...placeInLog(context, Number(physicalOffset)), topic, queueId, queueOffset };
    yield finding('commitlog-properties-damaged', message, { ...place, messages: 1, needs: ['patch-log'] });
  }
}

function* checkDamage(context: CheckContext, damages: Damage[], messages: number | undefined): Generator<DraftFinding> {
  const { log } = context;
  const cut = nextCut(context);
  for (const { start, end, cause, places } of damages) {
    const extent = places > 1 ? `in ${count(places, 'place')} from` : `for ${count(end - start, 'byte')} from`;
    const consequence =
      cut && start >= cut.start
        ? say(
            `The next start can end the log at offset ${cut.start}, and drop the ${count(Math.max(log.end, end) - cut.start, 'byte')} from there on.`,
            `下次启动可能把 CommitLog 截断在偏移量 ${cut.start}，丢弃从那里起的 ${number(Math.max(log.end, end) - cut.start)} 字节。`,
          )
        : say(
            'The next start does not stop there. A later one can, and then drops the rest of the log.',
            '下次启动不会停在那里。之后的某次启动可能会，并丢弃 CommitLog 的其余部分。',
          );
    yield finding('commitlog-damaged', `The log is unreadable ${extent} offset ${start}: ${cause}.`, {
      ...placeInLog(context, start),
      messages,
      consequence,
      remedy: start === log.tail?.start ? CUT_TAIL : undefined,
      anyway: say('Stop the supervisor.', '停掉 systemd 等守护程序。'),
      ...byRepair(start === log.tail?.start ? CUTTING : repairAt(context, start)),
    });
  }
}

const AT_HOME = " Through 4.9.3, a broker without storePathCommitLog has them in its user's ~/store/commitlog.";

function* checkAbsentFiles(context: CheckContext, absent: LogRange[], messages?: number): Generator<DraftFinding> {
  const { layout } = context;
  for (const { start, end } of absent) {
    const isAll = layout.log.segments.length === 0;
    const dir = layout.logKind.folderBefore(layout.log, end) ?? path.join(layout.root, 'commitlog');
    const folder = storePath(layout.root, dir);
    const files = Math.ceil((end - start) / layout.logFileSize);
    const message = isAll
      ? `There are no log files, but the queues point to messages.${layout.settings.storePathCommitLog || layout.logKind.recoversItself ? '' : AT_HOME}`
      : `The log lacks ${count(files, 'file')} from ${encodeSegmentName(start)} on.`;
    yield finding('commitlog-file-missing', message, {
      file: isAll ? folder : `${folder}/${encodeSegmentName(start)}`,
      physicalOffset: BigInt(start),
      messages,
      consequence: isAll
        ? say(
            'A broker that finds no log file deletes every queue.',
            'Broker 找不到任何 CommitLog 文件时，会删除所有队列。',
          )
        : undefined,
      anyway: say(`Stop the supervisor. ${NAME_OTHER_FOLDER}`, `停掉 systemd 等守护程序。${NAME_OTHER_FOLDER}`),
      ...(isAll ? { needs: ['patch-log'] } : byRepair(repairAt(context, start))),
    });
  }
}

function* checkTail(context: CheckContext, damages: Damage[]): Generator<DraftFinding> {
  const { tail } = context.log;
  if (context.zeroedTail) {
    yield zeroedTail(context, context.zeroedTail);
  } else if (tail && !context.broker && damages.at(-1)?.start !== tail.start) {
    const place = placeInLog(context, tail.start);
    if (keepsTornEntry(context)) {
      const message = `The last entry, at offset ${tail.start}, has a whole header but a torn record: ${tail.cause}.`;
      const consequence = say(
        'A start keeps it, since DLedger checks no record. If this node leads, the others get it too.',
        '启动时会保留它，因为 DLedger 不校验记录。如果这个节点成为 Leader，其他节点也会得到它。',
      );
      yield finding('commitlog-torn-tail', message, { ...place, consequence, ...byRepair(CUTTING) });
    } else if (tail.torn && tail.oldRecords === 0) {
      yield finding('commitlog-torn-tail', `The last record, at offset ${tail.start}, is torn: ${tail.cause}.`, {
        ...place,
        severity: 'warning',
        consequence: say(
          'The broker drops it at the next start. No consumer can have seen it.',
          'Broker 下次启动时会丢弃它。消费者不可能读到过它。',
        ),
        remedy: say('None is needed.', '无需处理。'),
      });
    } else {
      const records = tail.oldRecords > 0 ? `, with ${count(tail.oldRecords, 'whole record')} among them` : '';
      const message = `${number(tail.end - tail.start)} old bytes follow the end of the log at offset ${tail.start}${records}.`;
      yield finding('commitlog-leftover', message, place);
    }
  }
}

function zeroedTail(context: Survey, { physicalOffset, totalSize, topic, queueId }: CommitLogRecord): DraftFinding {
  const offset = Number(physicalOffset);
  const message = `The last record, at offset ${offset}, is torn: its body is sound, but its topic or properties end in zeros.`;
  return finding('commitlog-torn-tail', message, {
    ...placeInLog(context, offset),
    topic,
    queueId,
    messages: 1,
    // Without a unit, its send was still under way.
    severity: context.dispatchedEnd >= offset + totalSize ? undefined : 'warning',
    ...byRepair(CUTTING),
  });
}
