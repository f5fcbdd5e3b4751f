// How unlikely it is that a record belongs in a place, by all that the store says of that place. A weight of 1 is about
// one fault, and one below 0 speaks for the place.

import { MIN_RECORD_SIZE, NOT_QUEUED, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { TIMER_TOPIC } from '../../formats/config/timers.js';
import type { TopicConfig } from '../../formats/config/topics.js';
import type { IndexImage } from '../../formats/key-index/image.js';
import { hashTags } from '../../formats/tags-code.js';
import { openIndexFile, readIndexFolder } from '../../store/index-files.js';
import { filesOf, openQueue, queueKey } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { isFolderName } from '../../store/read.js';
import type { LogRange } from '../../store/segment-set.js';
import { knownTopics } from '../config/names.js';
import { furthestOffsets, wasRecreated } from '../config/topic-history.js';
import { isSystemTopic } from '../queues/audit.js';
import type { Sequence, Span } from '../queues/sequences.js';
import { MAX_LEVEL } from '../scheduled/delays.js';
import { configuredDelays } from '../scheduled/level-delay.js';
import type { Survey } from '../survey.js';
import { HALF_TOPIC, OP_TOPIC } from '../transaction-records.js';
import type { QueuePlace, Weights } from './alterations.js';
import { firstEntryFrom } from './keys.js';

export class PlaceEvidence {
  private readonly read: Map<string, number>;
  private readonly unreadable: LogRange[];
  private readonly topics: ReadonlyMap<string, TopicConfig> | undefined;
  private index: IndexImage[] | undefined;

  constructor(private readonly survey: Survey) {
    const { log, missingFiles, config } = survey;
    this.read = furthestOffsets(survey);
    this.unreadable = [...log.damages, ...missingFiles, { start: log.end, end: Infinity }];
    this.topics = knownTopics(config.topics);
  }

  /** The breaks in a queue's order: queue offsets that are left out, or handed out again. */
  ofOrder({ topic, queueId }: Sequence, spans: readonly Span[]): number {
    const { log, readFrom, layout } = this.survey;
    let weight = 0;
    // A log that begins at 0 once held every queue offset.
    let last = log.start === 0 && readFrom === undefined ? { end: 0, lastOffset: -1, hasLastUnit: true } : undefined;
    for (const span of spans) {
      const jump = span.first - (last?.end ?? span.first);
      if (jump > 0 && this.roomBetween(last!.lastOffset, span.firstOffset) < jump) weight += Math.min(jump, 3) + 0.5;
      // A broker that starts with too short a queue does that, and so does one whose topic was deleted.
      if (jump < 0) {
        const isPlausible =
          last!.hasLastUnit || span.hasFirstUnit || (span.first === 0 && this.mayBeginAgain(topic, last!.lastOffset));
        weight += (isPlausible ? 1 : 2) + Number(span.first > 0) / 2;
      }
      if (span.first < 0) weight += 4;
      last = span;
    }
    // Some group has read one message more. Before 5.0, that may be left from a topic that was deleted.
    const isSettled = !layout.aborted && !log.tail && (spans.length > 0 || log.start === 0);
    const read = this.read.get(queueKey(topic, queueId)) ?? 0;
    const isOneMore = read === (last?.end ?? NaN) + 1 && spans.every(({ end }) => end < read);
    return weight + Number(isSettled && isOneMore) * 1.25;
  }

  /** `isAlone` if the queue has no other record. */
  ofPlace(record: CommitLogRecord, place: QueuePlace, isAlone: boolean): Weights {
    const { topic, queueId } = place;
    const exists = !isAlone || filesOf(this.survey.layout, topic, queueId) !== undefined;
    return {
      unit: this.ofUnit(record, place),
      topics: exists ? 0 : this.ofQueue(place, record),
      properties: ofProperties(record, place),
      index: -2 * Number(this.isIndexed(record, topic)),
      peer: this.ofPeer(record, place),
    };
  }

  /** A replica's record can be a copy of the damage. Its unit cannot. */
  private ofPeer({ physicalOffset, bodyCRC }: CommitLogRecord, place: QueuePlace): number {
    const peer = this.survey.peers.find((each) => recordAt(each, physicalOffset));
    const theirs = peer && recordAt(peer, physicalOffset);
    if (!theirs || theirs.bodyCRC !== bodyCRC || theirs.sysFlag & NOT_QUEUED) return 0;
    const { topic, queueId, queueOffset } = place;
    if (theirs.topic !== topic || theirs.queueId !== queueId || Number(theirs.queueOffset) !== queueOffset) return 0;
    return this.unitAt(place, peer)?.physicalOffset === Number(physicalOffset) ? -6 : -1.5;
  }

  /** For a queue with no folder. Above 1, no broker can have written to it. */
  private ofQueue({ topic, queueId }: QueuePlace, { storeTimestamp }: CommitLogRecord): number {
    const { layout, sequences } = this.survey;
    if (queueId < 0 || !isFolderName(topic) || /[\p{Cc}\ufffd]/u.test(topic)) return 4;
    if (topic === SCHEDULE_TOPIC) return queueId < (configuredDelays(layout)?.length ?? MAX_LEVEL) ? 0 : 1;
    if (this.read.has(queueKey(topic, queueId))) return 0;
    if ([TIMER_TOPIC, HALF_TOPIC, OP_TOPIC].includes(topic)) return queueId === 0 ? 0 : 4;
    if ([SCHEDULE_TOPIC, TIMER_TOPIC, HALF_TOPIC, OP_TOPIC].some((name) => isOneLetterOff(name, topic))) return 4;
    const config = this.topics?.get(topic);
    if (config && queueId < Math.max(config.readQueueNums, config.writeQueueNums, 1)) return 0;
    const others = [...sequences.values()].filter((each) => each.topic === topic && each.queueId !== queueId);
    const highest = others.reduce((most, each) => (each.spans.length > 0 ? Math.max(most, each.queueId) : most), -1);
    const isFarOut = highest >= 0 && queueId > 2 * (highest + 4);
    // It may have had more queues before it was deleted.
    if (config)
      return isFarOut || queueId >= MAX_LEVEL || wasRecreated(this.survey, topic, storeTimestamp) === false ? 2.5 : 1;
    if ((this.topics && !isSystemTopic(topic)) || highest < 0) return 1;
    return isFarOut ? 2.5 : Number(queueId > highest + 1);
  }

  /** The record that a queue offset's unit points to, as far as its numbers go. */
  unitAt({ topic, queueId, queueOffset }: QueuePlace, layout = this.survey.layout) {
    return openQueue(layout, topic, queueId).unitAt(queueOffset);
  }

  private ofUnit({ physicalOffset, totalSize }: CommitLogRecord, place: QueuePlace): number {
    const unit = this.unitAt(place);
    if (!unit) return 0;
    if (unit.physicalOffset === Number(physicalOffset)) return unit.size === totalSize ? -3 : -2;
    // That a later record has the queue offset is no more than its break in the order has said.
    if (recordAt(this.survey.layout, unit.physicalOffset) !== undefined) {
      // A slave keeps the queues of a deleted topic, and adds the new units after the old ones.
      const mayBeOld =
        this.survey.role === 'slave' && place.queueOffset === 0 && this.mayBeginAgain(place.topic, unit.physicalOffset);
      return unit.physicalOffset > physicalOffset ? 0 : mayBeOld ? -3.5 : 1;
    }
    return unit.size === totalSize ? -0.5 : 0;
  }

  /** How many records the unreadable parts of the log between two physical offsets could have held. */
  private roomBetween(after: number, before: number): number {
    const between = this.unreadable.filter(({ start, end }) => end > after && start < before);
    return between.reduce((sum, { start, end }) => sum + (end - start), 0) / MIN_RECORD_SIZE;
  }

  private readonly newStarts = new Map<number, boolean>();

  /** Whether the topic may have been deleted after the record at this physical offset. */
  private mayBeginAgain(topic: string, after: number): boolean {
    // People remove schedule queues by hand.
    if (topic === SCHEDULE_TOPIC) return true;
    if (!this.newStarts.has(after)) {
      const record = recordAt(this.survey.layout, after);
      const isOpen = !record || wasRecreated(this.survey, topic, record.storeTimestamp) !== false;
      this.newStarts.set(after, isOpen);
    }
    return this.newStarts.get(after)!;
  }

  /** Whether the key index has the record under this topic. */
  private isIndexed({ physicalOffset, properties }: CommitLogRecord, topic: string): boolean {
    const key = properties.get('UNIQ_KEY');
    if (key === undefined) return false;
    if (!this.index) {
      const { files, geometry } = readIndexFolder(this.survey.layout);
      this.index = geometry ? files.map((file) => openIndexFile(file, geometry)) : [];
    }
    const [offset, hash] = [Number(physicalOffset), Math.abs(hashTags(`${topic}#${key}`)) & 0x7fffffff];
    return this.index.some((image) => {
      const { beginPhyOffset, endPhyOffset, indexCount } = image.header;
      if (offset < beginPhyOffset || offset > endPhyOffset || indexCount > image.geometry.maxIndexNum) return false;
      const entry = image.entry(Math.min(indexCount - 1, firstEntryFrom(image, offset)));
      return entry.physicalOffset === offset && entry.keyHash === hash;
    });
  }
}

function isOneLetterOff(a: string, b: string): boolean {
  return a.length === b.length && a.split('').filter((letter, i) => letter !== b[i]).length === 1;
}

/** A parked record names its level, and a delivered copy the queue that it was bound for. */
function ofProperties({ properties }: CommitLogRecord, { topic, queueId }: QueuePlace): number {
  if (topic === SCHEDULE_TOPIC) return properties.get('DELAY') === `${queueId + 1}` ? -1.5 : 0;
  return properties.get('REAL_TOPIC') === topic && properties.get('REAL_QID') === `${queueId}` ? -1.5 : 0;
}
