import { entryFaults } from '../../broker/recover-dledger.js';
import { byRepair, type DraftFinding } from '../../findings/finding.js';
import { encodeSegmentName } from '../../formats/segment-name.js';
import { say, type Said } from '../../formats/voice.js';
import { describeSpans } from '../../releases/spans.js';
import { placeOfUnit } from '../../store/dledger/entry-index.js';
import { storePath } from '../../store/layout.js';
import { gapsBetween, wrongSized } from '../../store/segment-set.js';
import type { DLedgerSurvey } from '../../survey/log/entries.js';
import { absentLog, logDamage, unitsAhead, type Survey } from '../../survey/survey.js';
import { count, excerpt, number } from '../../text/wording.js';
import { placeInLog, type CheckContext } from '../subject.js';
import { hasDataFile, hasLostTail, lostEntries, wrongLastTerm } from './faults.js';
import { finding } from './findings.js';
import { findCrashCut } from './start.js';

/** The headers of DLedger's entries, its own index and its checkpoint. `checkLog` judges the records in the entries. */
export function* checkDLedger(context: CheckContext): Generator<DraftFinding> {
  const { dledger, layout, log } = context;
  if (!dledger) return;
  const faults = [...entryFaults(context), wrongLastTerm(context)].filter((each) => each !== undefined);
  for (const { start, count: entries, cause } of faults) {
    const more = entries > 1 ? ` So are those of ${count(entries - 1, 'later one')}.` : '';
    const message = `The header of the entry at offset ${start} is wrong: ${cause}.${more}`;
    yield finding('dledger-entry-damaged', message, { ...placeInLog(context, start), ...byRepair('patch-log') });
  }
  yield* checkIndex(context, dledger, faults.length > 0);

  const { checkpoint, committedEnd, entries } = dledger;
  const file = storePath(layout.root, `${dledger.dir}/checkpoint`);
  if (checkpoint.state === 'rejected')
    yield finding('dledger-checkpoint-unreadable', `${file} has committedIndex=${excerpt(checkpoint.value)}.`, {
      file,
      ...byRepair([]),
    });

  const lost = lostEntries(context);
  const isExplained =
    faults.length + unitsAhead(context) > 0 ||
    [...absentLog(context), ...logDamage(context)].some(({ start }) => start >= log.end);
  if (lost > 0 && !isExplained) {
    const last = entries.last ? `ends at entry ${number(entries.lastIndex)}` : 'has no entry';
    const message = `${file} has committedIndex=${entries.lastIndex + lost}, but the log ${last}.`;
    yield finding('dledger-entries-lost', message, { file, messages: lost, ...byRepair('restore-tail') });
  }
  yield* checkCrashRecovery(context);
  if (!context.broker && (context.lastRecord ?? -1) >= committedEnd) {
    const message = `The entries from offset ${committedEnd} to ${log.end} are not known to be committed.`;
    yield finding('dledger-uncommitted', message, placeInLog(context, committedEnd));
  }
}

function* checkCrashRecovery(context: CheckContext): Generator<DraftFinding> {
  const cut = context.compared ? findCrashCut(context) : undefined;
  if (!cut) return;
  const { physicalOffset, messages, eras, isCertain, isRedone } = cut;
  const start = say(
    `A start of ${describeSpans(eras.map(({ span }) => span))} drops the units of ${count(messages, 'message')}`,
    `启动 ${describeSpans(eras.map(({ span }) => span))} 会丢弃 ${number(messages)} 条消息的队列条目`,
  );
  const message = `This node has crashed, and DLedger's recovery would take offset ${physicalOffset} for the end of the log, not ${context.log.end}.`;
  yield finding('dledger-start-cuts-queues', message, {
    ...placeInLog(context, physicalOffset),
    messages,
    ...byRepair([]),
    severity: isCertain && !isRedone ? undefined : 'warning',
    consequence: isRedone
      ? say(
          `${start} for a while. Delayed messages and timers among them can be delivered twice.`,
          `${start}，过一会儿才恢复。其中的延迟消息和定时消息可能重复投递。`,
        )
      : say(
          `${start}. Consumers cannot reach them, and new messages get their offsets.`,
          `${start}。消费者读不到它们，新消息会占用它们的位点。`,
        ),
  });
}

function* checkIndex(context: CheckContext, { index, entries }: DLedgerSurvey, areEntriesInDoubt: boolean) {
  const { root } = context.layout;
  const live = context.broker !== undefined;
  const advice = byRepair([]);
  const fatal = {
    severity: 'error',
    consequence: say('The broker does not start.', 'Broker 无法启动。'),
    ...advice,
  } as const;
  const about = (path: string, what: string) => {
    const file = storePath(root, path);
    return finding('dledger-index-damaged', `${excerpt(file)} ${what}.`, { file, ...fatal });
  };
  const unloadable = [
    ...index.strays.map((stray) => about(stray, 'is not a file of that index: those are named by 20 digits')),
    ...wrongSized(index.segments, index.fileSize, live).map(({ path, size }) =>
      about(
        path,
        size === index.fileSize
          ? 'has a name that is no multiple of its size'
          : `has ${number(size)} bytes, expected ${number(index.fileSize)}`,
      ),
    ),
    ...gapsBetween(index, index.fileSize).map(({ start }) =>
      about(`${index.dir}/${encodeSegmentName(start)}`, 'is absent'),
    ),
  ];
  yield* unloadable;

  // Retention may have removed entries and their units during the scan.
  const bad = [...entries.badUnits.values()].filter(({ start }) => start >= context.log.start);
  if (!bad[0] || unloadable.length > 0 || areEntriesInDoubt) return;
  const units = bad.reduce((sum, each) => sum + each.count, 0);
  const { file, position } = placeOfUnit(index, bad[0].firstIndex);
  const state = index.segments.length === 0 ? 'has no files, so it lacks' : 'has wrong or no bytes for';
  const message = `DLedger's index ${state} ${count(units, 'unit')}, from that of entry ${number(bad[0].firstIndex)} on.`;
  yield finding('dledger-index-damaged', message, { file: storePath(root, file), filePosition: position, ...advice });
}

/** The other checks speak of a plain log, and DLedger recovers differently. */
export function restateForDLedger(
  { code, severity }: DraftFinding,
  context: Survey,
): Partial<DraftFinding> | undefined {
  if (!context.dledger) return undefined;
  // A start keeps a record that ends in zeros, whether it has a unit or not.
  if (code === 'commitlog-torn-tail') return { severity: context.zeroedTail ? 'error' : severity };
  // Only committed entries get units, so a crash is no excuse.
  if (code === 'queue-ahead-of-log') return { severity: hasLostTail(context) ? 'error' : severity };
  // Until it has a data file, a DLedger broker recovers its plain files as any other does.
  const consequence = hasDataFile(context) ? CONSEQUENCES[code] : undefined;
  return consequence === undefined ? undefined : { consequence };
}

const CONSEQUENCES: Partial<Record<string, Said>> = {
  'commitlog-damaged': say(
    'Consumers cannot read those messages. If the header of an entry in the last three data files is harmed too, the next start ends the log there or fails.',
    '消费者读不到这些消息。如果最后三个数据文件中还有条目头损坏，下次启动会把日志截断在那里，或者失败。',
  ),
  'commitlog-file-missing': say(
    'Its messages cannot be read. With a gap between its data files, the broker does not start.',
    '其中的消息无法读取。数据文件之间有缺口时，Broker 无法启动。',
  ),
  'record-checksum-mismatch': say('Consumers get it altered.', '消费者收到的是被改动过的消息。'),
  'checkpoint-lost': say(
    'After a crash, releases since 5.2.0 read the whole log again.',
    '崩溃之后，5.2.0 及以后的版本会重新读取整个 CommitLog。',
  ),
};
