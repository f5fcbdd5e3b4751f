import { MIN_RECORD_SIZE } from '../../../formats/commit-log/layout.js';
import { say } from '../../../formats/voice.js';
import { countLost, nameLost, type Hole, type LostRun } from '../../../plan/loss.js';
import type { PlanPart } from '../../../plan/part.js';
import type { StoreLayout } from '../../../store/layout.js';
import { entryStartOf } from '../../../store/log/framing.js';
import { readerOf } from '../../../store/queues/batch-reader.js';
import { Units } from '../../../store/queues/units.js';
import { isElected } from '../../../store/replication.js';
import type { LogRange, Patch } from '../../../store/segment-set.js';
import { withoutLight } from '../../../survey/queues/light-queues.js';
import { HOLE_LOOKAHEAD } from '../../../survey/queues/unclaimed-units.js';
import { logDamage, type Survey } from '../../../survey/survey.js';
import { count, size } from '../../../text/wording.js';
import { keepsTornEntry } from '../../dledger/faults.js';
import { whereElse } from './from-peer.js';
import type { LogPart } from './holes.js';

/** What must go from the end of the log. Old bytes that an earlier recovery left there do no harm by themselves. */
export function tornTail(survey: Survey): LogRange | undefined {
  const { zeroedTail, layout, log } = survey;
  const { tail } = log;
  if (zeroedTail) return { start: entryStartOf(layout, Number(zeroedTail.physicalOffset)), end: tail?.end ?? log.end };
  const isTorn =
    tail &&
    ((tail.torn && tail.oldRecords === 0) || keepsTornEntry(survey) || logDamage(survey).at(-1)?.start === tail.start);
  return isTorn ? { start: log.end, end: tail.end } : undefined;
}

/** Zeroes the rest, since records that stay behind the end come back to life if a new one ends just where they begin. */
export function cutTail(survey: Survey): LogPart {
  const cut = tornTail(survey);
  if (!cut) return { steps: [], patches: [] };
  const { start, end } = cut;
  const patches = zeroLog(survey.layout, cut);
  const description = `Cut the log at offset ${start}, and zero the ${size(end - start)} after it.`;
  return { patches, steps: [{ kind: 'cut-log', physicalOffset: BigInt(start), length: end - start, description }] };
}

export function zeroLog({ log }: StoreLayout, { start, end }: LogRange): Patch[] {
  return log.segments.flatMap((segment) => {
    const position = Math.max(start, segment.start);
    const length = Math.min(end, segment.start + segment.size) - position;
    return length > 0 ? [{ position, length }] : [];
  });
}

/**
 * The messages at the end that queues point to, and that the repaired log does not have. Dropping their units hands
 * their offsets out again. `torn` is the store before its tail was cut.
 */
export function lostTail(torn: Survey, repaired: Survey, peer: StoreLayout | undefined): PlanPart {
  const { zeroedTail } = torn;
  const cut =
    repaired.log.end < torn.log.end || torn.log.tail?.end !== repaired.log.tail?.end ? tornTail(torn) : undefined;
  const { lost } = unitsPastEnd(repaired);
  const unqueued = cut && zeroedTail && !new Units(repaired.layout).vouchFor(zeroedTail) ? zeroedTail : undefined;
  const skipped = countLost(lost) + Number(unqueued !== undefined);
  if (skipped === 0) return { steps: [] };

  const range = { start: repaired.log.end, end: Math.max(cut?.end ?? 0, repaired.dispatchedEnd) };
  const names = lost.length > 0 ? ` (${nameLost(torn, lost)})` : '';
  const notes = whereElse(peer, [range]);
  if (repaired.log.endsInBlank && !cut)
    notes.unshift(
      say(
        'If the absent log files are in another folder, do not go ahead: name it with --conf or --log-dir.',
        '如果缺失的 CommitLog 文件在其他目录，请不要继续：用 --conf 或 --log-dir 指定该目录。',
      ),
    );
  if (repaired.role !== 'slave' && !isElected(repaired.layout))
    notes.push(
      say(
        'A slave that has these messages is ahead of this log afterwards, and must be synced anew.',
        '拥有这些消息的 Slave 此后会领先于这份 CommitLog，必须重新同步。',
      ),
    );
  const what = `${count(skipped, 'message')} at the end of the log${names}`;
  const zeroed = cut && zeroedTail ? [Number(zeroedTail.physicalOffset)] : [];
  return { steps: [], losses: [{ what, layout: torn.layout, holes: [{ ...range, lost }], torn: zeroed }], notes };
}

/** A damaged batch unit can name any queue offset. */
const MAX_UNITS_PAST_END = 100_000_000;

/** The messages that queues point to after the log's end. */
export function unitsPastEnd({ layout, audits, log, dispatchedEnd }: Survey): Hole {
  const lost: LostRun[] = [];
  for (const audit of withoutLight(audits)) {
    const { topic, queueId, files, nextQueueOffset = 0, ahead, wrong, missing, hasBadFiles } = audit;
    if (ahead) lost.push({ topic, queueId, queueOffset: ahead.firstQueueOffset, count: ahead.count });
    if (!(ahead ?? wrong ?? missing) && !hasBadFiles) continue;
    // Damage in the queue can part some of those units from the rest.
    const reader = readerOf(files, layout.queueFileSize);
    let end = Math.max(reader.probeEnd(), nextQueueOffset);
    for (
      let queueOffset = Math.max(nextQueueOffset, reader.firstQueueOffset);
      queueOffset < Math.min(end + HOLE_LOOKAHEAD, nextQueueOffset + MAX_UNITS_PAST_END);
      queueOffset++
    ) {
      if (reader.read(queueOffset) !== 'message') continue;
      end = Math.max(end, queueOffset);
      if (ahead && queueOffset >= ahead.firstQueueOffset && queueOffset <= ahead.lastQueueOffset) continue;
      const { physicalOffset, size } = reader;
      if (physicalOffset < log.end || physicalOffset >= 2 ** 53 || size < MIN_RECORD_SIZE || size > layout.logFileSize)
        continue;
      const last = lost.at(-1);
      if (last?.topic === topic && last.queueId === queueId && last.queueOffset + last.count === queueOffset)
        last.count++;
      else lost.push({ topic, queueId, queueOffset, count: 1 });
    }
  }
  return { start: log.end, end: Math.max(log.end, dispatchedEnd), lost };
}
