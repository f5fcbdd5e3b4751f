import { possibleEras } from '../../broker/possible-releases.js';
import { byRepair, type Doubt, type DraftFinding } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import { EXTRA_FILES, filesInReach, ScanStarts } from '../../releases/scan-start.js';
import { describeSpans } from '../../releases/spans.js';
import { unopenableQueuesOf } from '../../store/dispatch.js';
import { readQueue, storePath } from '../../store/layout.js';
import { databaseOf } from '../../store/queues/queue-home.js';
import { QueueReader } from '../../store/queues/queue-reader.js';
import { ownsRecords } from '../../store/queues/storage.js';
import type { Survey } from '../../survey/survey.js';
import { count, excerpt, number } from '../../text/wording.js';
import { unknownUntilFixed, type CheckContext } from '../subject.js';
import { finding } from './findings.js';

/** What can be wrong with queues in RocksDB, and not with those in files. */
export function* checkQueueDatabase(context: CheckContext): Generator<DraftFinding> {
  const [{ root }, queueDatabase] = [context.layout, databaseOf(context.layout)];
  if (!queueDatabase) return;
  yield* checkDamage(context);
  if (!queueDatabase.fault && !context.broker) yield* checkReplay(context, storePath(root, queueDatabase.dir));
}

export function* unknownsOfDatabase(survey: Survey): Generator<Doubt> {
  const { layout, broker } = survey;
  const [{ root }, queueDatabase] = [layout, databaseOf(layout)];
  if (!queueDatabase || (!broker && unopenableQueuesOf(layout))) return;
  yield* [...checkDamage(survey)].map(unknownUntilFixed);
  if (mayRefuseToSwitch(survey)) {
    yield {
      what: 'Whether the broker starts. Under double write it serves from RocksDB only if that can catch up with the files.',
      toSettle: say(
        'Set combineCQPreferCQType=default in broker.conf, and verify again.',
        '请在 broker.conf 中设置 combineCQPreferCQType=default，再运行 verify。',
      ),
    };
  }
  const { fault } = queueDatabase;
  if (!fault || fault.isDamage) return;
  yield {
    what: `What the start does to the queues. They cannot be read from ${storePath(root, fault.file)}: ${fault.reason}.`,
    toSettle: say(
      'Only a broker can tell, so keep a copy of the store before the start.',
      '只有 Broker 才能给出答案，所以启动之前请保留一份存储的拷贝。',
    ),
  };
}

/** The files give out the queue offsets, and a start goes back only a few more log files for the database. */
function mayRefuseToSwitch({ layout, broker, audits, unflushed }: Survey): boolean {
  if (!layout.doubleWrite || !layout.queueDatabase || broker) return false;
  if (unflushed && layout.log.segments.filter(({ start }) => start > unflushed.from).length > EXTRA_FILES) return true;
  return [...audits.values()].some(({ topic, queueId, max }) => {
    if (layout.aborted || !ownsRecords(topic)) return false;
    const files = readQueue(layout.root, topic, queueId);
    const end = new QueueReader(files, files.segments[0]?.size ?? layout.queueFileSize).findEnd();
    return end > 0 && max > 0 && end !== max;
  });
}

function* checkDamage(context: Survey): Generator<DraftFinding> {
  const [{ root }, queueDatabase] = [context.layout, databaseOf(context.layout)];
  if (!queueDatabase) return;
  const { fault: met } = queueDatabase;
  const fault = met?.isDamage ? met : context.broker ? undefined : unopenableQueuesOf(context.layout);
  if (fault) {
    const file = storePath(root, fault.file);
    const message = `The queues cannot be read from ${file}: ${fault.reason}.`;
    yield finding('queue-database-damaged', message, { file, ...byRepair('rebuild-queue') });
  }
  const file = storePath(root, queueDatabase.dir);
  for (const { topic, queueId, badBound } of context.audits.values()) {
    if (!badBound) continue;
    const { clause, messages } = badBound;
    const place = { file, topic, queueId, messages, ...byRepair('rebuild-queue') };
    yield finding('queue-bounds-wrong', `Queue ${excerpt(topic)}/${queueId} ${clause}.`, place);
  }
}

function* checkReplay(context: CheckContext, file: string): Generator<DraftFinding> {
  const { layout, unflushed } = context;
  if (!unflushed || unflushed.byFile.size === 0) return;
  const before = (offset: number) =>
    [...unflushed.byFile].reduce((sum, [start, records]) => sum + (start < offset ? records : 0), 0);
  const place = { file, physicalOffset: BigInt(unflushed.from) };
  const behind = `RocksDB has the units up to offset ${unflushed.from}, and lacks those of ${count(before(Infinity), 'later record')}`;
  const eras = possibleEras(context);
  // A start does not go back for light queues whose database has saved nothing.
  const isPassedOver = layout.lightDatabase?.dispatchedEnd === 0;
  const missedBy = (era: (typeof eras)[number]) =>
    before(
      isPassedOver
        ? new ScanStarts(layout).of(era, { crashed: true, dispatchedEnd: context.dispatchedEnd })
        : (filesInReach(layout, era)[0]?.start ?? 0),
    );
  const short = eras.filter((era) => missedBy(era) > 0);
  if (!short[0]) {
    yield finding('queue-database-behind', `${behind}.`, { ...place, messages: before(Infinity) });
    return;
  }
  const messages = missedBy(short[0]);
  if (isPassedOver) {
    const consequence = say(
      `A start replays only the end of the log, and leaves ${count(messages, 'message')} in no light queue.`,
      `启动时只重放 CommitLog 的末尾，会有 ${number(messages)} 条消息不在任何轻量队列（LMQ）中。`,
    );
    yield finding('queue-replay-too-short', `${behind}.`, {
      ...place,
      messages,
      consequence,
      needs: ['rebuild-queue'],
    });
    return;
  }

  yield finding('queue-replay-too-short', `${behind}.`, {
    ...place,
    messages,
    severity: short.length < eras.length ? 'warning' : undefined,
    consequence: say(
      `A start of ${describeSpans(short.map(({ span }) => span))} replays only the last ${count(filesInReach(layout, short[0]).length, 'log file')}, and leaves ${count(messages, 'message')} in no queue.`,
      `启动 ${describeSpans(short.map(({ span }) => span))} 时只重放最后 ${number(filesInReach(layout, short[0]).length)} 个 CommitLog 文件，会有 ${number(messages)} 条消息不在任何队列中。`,
    ),
    ...byRepair('rebuild-queue'),
  });
}
