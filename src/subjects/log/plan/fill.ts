import { RECORD_CRC_NAME } from '../../../formats/commit-log/encode-record.js';
import { LOST_MARK, MIN_RECORD_SIZE } from '../../../formats/commit-log/layout.js';
import { decodeRecord } from '../../../formats/commit-log/record.js';
import type { LightOffset } from '../../../formats/further-offsets.js';
import { listUnder } from '../../../formats/lists.js';
import { say } from '../../../formats/voice.js';
import { countLost, nameLost, type Hole } from '../../../plan/loss.js';
import { bisect } from '../../../store/bisect.js';
import type { StoreLayout } from '../../../store/layout.js';
import { recordAt, recordFrom, walkLog } from '../../../store/log/log-reader.js';
import { ownsRecords } from '../../../store/queues/storage.js';
import { Units } from '../../../store/queues/units.js';
import { isSystemTopic } from '../../../survey/queues/audit.js';
import { withoutLight } from '../../../survey/queues/light-queues.js';
import type { Survey } from '../../../survey/survey.js';
import { count, size } from '../../../text/wording.js';
import { whyNot } from '../../why-not.js';
import { whereElse } from './from-peer.js';
import { holesOf, lostBeginnings, type LogPart } from './holes.js';
import { findLostOffsets } from './lost-offsets.js';
import { fillHole, type Template } from './placeholders.js';

/** Fills the holes that nothing can restore, so that recovery goes on to the records behind them. */
export function fillHoles(survey: Survey, peer: StoreLayout | undefined): LogPart {
  const { layout } = survey;
  const ranges: ReturnType<typeof holesOf> = [...holesOf(survey), ...lostBeginnings(survey)];
  const limit = ranges.length > 0 ? whyNot('fill-log', survey) : undefined;
  if (limit)
    return {
      steps: [],
      patches: [],
      notes: [say(`${limit.why} Restore it with --peer.`, `${limit.why}请用 --peer 恢复它。`)],
    };
  const part = { steps: [], patches: [], notes: [] } as LogPart & { notes: string[] };
  const filled: Hole[] = [];
  const withLightOffsets = lightOffsetFinder(survey);
  const hiddenFrom = mayHideMessagesFrom(survey);
  for (const hole of findLostOffsets(survey, ranges)) {
    const template = templateFor(survey, hole, hole.start >= hiddenFrom);
    const patches = template && fillHole(withLightOffsets(hole), template, layout);
    const { start, end, lost } = hole;
    if (!patches) {
      part.notes.push(
        say(
          `The hole at offset ${start} has no room for the records that it needs. Restore it with --peer.`,
          `偏移量 ${start} 处的空洞放不下所需的记录。请用 --peer 恢复它。`,
        ),
      );
      continue;
    }
    const content =
      lost.length === 0
        ? 'padding'
        : `placeholders for ${count(countLost(lost), 'lost message')}: ${nameLost(survey, lost)}`;
    const description = `Fill the hole of ${size(end - start)} at offset ${start} with ${content}.`;
    part.steps.push({ kind: 'fill-log', physicalOffset: BigInt(start), length: end - start, description });
    for (const patch of patches) part.patches.push(patch);
    filled.push(hole);
  }

  const lossy = filled.filter((hole) => mayHoldMessages(layout, hole, hiddenFrom));
  const skipped = lossy.reduce((sum, { lost }) => sum + countLost(lost), 0);
  const atLeast = lossy.some(({ start }) => start >= hiddenFrom) ? 'at least ' : '';
  const what = `${skipped > 0 ? atLeast + count(skipped, 'unreadable message') : 'whatever messages were'} in ${count(lossy.length, 'hole')} of the log`;
  const starts = new Set(lossy.map(({ start }) => start));
  const torn = ranges.flatMap((hole) => (hole.torn && starts.has(hole.start) ? Number(hole.torn.physicalOffset) : []));
  part.notes.push(...notesOn(survey, lossy, peer));
  return { ...part, losses: lossy.length > 0 ? [{ what, layout, holes: lossy, torn }] : [] };
}

/** False for a file's closing blank, where sound queues show that no message was there. */
function mayHoldMessages({ logFileSize }: StoreLayout, { start, end, lost }: Hole, hiddenFrom: number): boolean {
  if (end - start < MIN_RECORD_SIZE) return false;
  const isFileEnd = end % logFileSize === 0 && end - start < logFileSize;
  return lost.length > 0 || !isFileEnd || start >= hiddenFrom;
}

/** The physical offset from which a hole may have held the last records of a queue that has lost its last units. */
function mayHideMessagesFrom({ audits }: Survey): number {
  return withoutLight(audits)
    .filter(({ missing, nextQueueOffset }) => missing && missing.lastQueueOffset + 1 === nextQueueOffset)
    .reduce((least, { recordsEnd }) => Math.min(least, recordsEnd), Infinity);
}

/** The next record's store time keeps the log's times in order, and never makes a delayed message early. */
function templateFor(survey: Survey, hole: Hole, mayHideMessages: boolean): Template | undefined {
  const { layout, log, lastRecord } = survey;
  let neighbour = hole.end < log.end ? recordFrom(layout, hole.end) : undefined;
  for (const { record, bytes } of neighbour ? [] : walkLog(layout, hole.end, log.end)) {
    neighbour = decodeRecord(bytes, record.start);
    break;
  }
  neighbour ??= recordAt(layout, lastRecord);
  if (!neighbour) return undefined;
  const { storeTimestamp, storeHost, properties } = neighbour;
  const withRecordCrc = layout.settings.forceVerifyPropCRC === true || properties.has(RECORD_CRC_NAME);
  return { storeTimestamp, storeHost, withRecordCrc, mayHideMessages };
}

function* notesOn({ missingFiles }: Survey, holes: readonly Hole[], peer: StoreLayout | undefined): Generator<string> {
  if (holes.length === 0) return;
  if (missingFiles.length > 0)
    yield say(
      'If the absent log files are in another folder, do not go ahead: name it with --conf or --log-dir.',
      '如果缺失的 CommitLog 文件在其他目录，请不要继续：用 --conf 或 --log-dir 指定该目录。',
    );
  yield* whereElse(peer, holes);
  if (holes.some(({ lost }) => lost.some(({ topic }) => !isSystemTopic(topic))))
    yield say(
      `Consumers may get the placeholders, which have the tag ${LOST_MARK} and no keys. They must not fail on them.`,
      `消费者可能收到占位消息，其 Tag 为 ${LOST_MARK}，没有 Key。消费者遇到它们时不能出错。`,
    );
}

/**
 * Returns a function that gives each lost queue offset the light queue offsets whose units point to the same record.
 * Its placeholder names them as that record did, so the light queues keep their offsets, also when the broker rebuilds
 * them.
 */
function lightOffsetFinder({ layout, audits }: Survey): (hole: Hole) => Hole {
  const units = new Units(layout);
  const queues = [...audits.values()].filter(({ topic, hasFiles }) => !ownsRecords(topic) && hasFiles);
  return (hole) => {
    const byRecord = new Map<number, LightOffset[]>();
    for (const { topic, queueId, min, max, unreadable } of queues) {
      const offsetAt = (queueOffset: number) => units.at(topic, queueId, queueOffset)?.physicalOffset;
      // A damaged unit can mislead the search, but not past the units that are known to point into some hole.
      const first = bisect(min, max, (queueOffset) => (offsetAt(queueOffset) ?? Infinity) >= hole.start);
      const last = Math.max(first, unreadable?.lastQueueOffset ?? 0);
      for (
        let queueOffset = Math.min(first, unreadable?.firstQueueOffset ?? first);
        queueOffset <= last;
        queueOffset++
      ) {
        const offset = offsetAt(queueOffset) ?? -1;
        const known = offset >= hole.start && offset < hole.end ? listUnder(byRecord, offset) : undefined;
        if (known && !known.some((each) => each.topic === topic)) known.push({ topic, queueOffset });
      }
    }
    if (byRecord.size === 0) return hole;
    // A light queue takes its queue offsets in log order, from records of any queue.
    const lost = hole.lost.flatMap(({ topic, queueId, queueOffset: first, count }) => {
      let offset = 0;
      return Array.from({ length: count }, (_, i) => {
        const own = units.at(topic, queueId, first + i)?.physicalOffset ?? -1;
        const isInside = own >= Math.max(offset, hole.start) && own < hole.end;
        if (isInside) offset = own;
        const lights = isInside ? byRecord.get(own) : undefined;
        return { topic, queueId, queueOffset: first + i, count: 1, lights, offset };
      });
    });
    return { ...hole, lost: lost.sort((a, b) => a.offset - b.offset) };
  };
}
