import {
  encodeBlank,
  moveRecord,
  RECORD_CRC_NAME,
  RECORD_CRC_SIZE,
  storeAgain,
} from '../../../formats/commit-log/encode-record.js';
import { BLANK_HEADER_SIZE } from '../../../formats/commit-log/layout.js';
import {
  decodeProperties,
  encodeProperties,
  LazyProperties,
  RECOVERED_FROM,
} from '../../../formats/commit-log/properties.js';
import type { RecordView } from '../../../formats/commit-log/record-view.js';
import { putQueueUnit, QUEUE_UNIT_SIZE } from '../../../formats/queue-unit.js';
import { hashTags } from '../../../formats/tags-code.js';
import { ByteRun } from '../../../plan/byte-run.js';
import type { Edits } from '../../../plan/edits.js';
import { openQueue, queueKey, readLayout, type StoreLayout } from '../../../store/layout.js';
import { recordAt } from '../../../store/log/log-reader.js';
import { patchLog } from '../../../store/log/patch-log.js';
import { readerOf } from '../../../store/queues/batch-reader.js';
import type { Patch } from '../../../store/segment-set.js';
import type { Survey } from '../../../survey/survey.js';
import { writerOf } from '../../queues/plan/write-queue.js';

/** A record, whose two offsets count for nothing until it is added, and the tagsCode of its unit. */
interface NewRecord {
  bytes: Uint8Array;
  topic: string;
  queueId: number;
  withRecordCrc: boolean;
  tagsCode: number;
}

/** A sound record that is to be stored again. Decoding no more of it than this takes a third of the time. */
export interface Original {
  frame: RecordView;
  properties: LazyProperties;
}

export function originalOf(frame: RecordView): Original {
  const { view, start, totalSize, topicStart, topicLength } = frame;
  const from = topicStart + topicLength + 2;
  const bytes = new Uint8Array(view.buffer, view.byteOffset + from, start + totalSize - from);
  return { frame, properties: new LazyProperties(bytes) };
}

interface QueueTail {
  topic: string;
  queueId: number;
  units: ByteRun;
}

/** Lays records after the end of the log, and their units after the ends of their queues, as the broker would. */
export class Appender {
  readonly queues = new Map<string, QueueTail>();
  private readonly log: ByteRun;

  constructor(
    private readonly survey: Survey,
    /** A queue's next free queue offset, after the plan. */
    private readonly endOf: (topic: string, queueId: number) => number,
  ) {
    this.log = new ByteRun(survey.log.end);
  }

  get logEnd(): number {
    return this.log.end;
  }

  /** The new records. Positions are physical offsets. */
  get patches(): Patch[] {
    return this.log.toPatches();
  }

  /** Returns false if no log file has room for the record. */
  add(record: NewRecord): boolean {
    const { bytes, topic, queueId, tagsCode } = record;
    const { logFileSize } = this.survey.layout;
    if (bytes.length + BLANK_HEADER_SIZE > logFileSize) return false;
    const { units } = this.tailOf(topic, queueId);
    const room = logFileSize - (this.log.end % logFileSize);
    if (bytes.length + BLANK_HEADER_SIZE > room) {
      this.log.add(encodeBlank(room));
      this.log.skip(room - BLANK_HEADER_SIZE);
    }
    const physicalOffset = this.log.end;
    const at = this.log.add(bytes);
    moveRecord(this.log.view, at, physicalOffset, units.end / QUEUE_UNIT_SIZE, record.withRecordCrc);
    const unit = units.reserve(QUEUE_UNIT_SIZE);
    putQueueUnit(units.view, unit, physicalOffset, bytes.length, tagsCode);
    return true;
  }

  private tailOf(topic: string, queueId: number): QueueTail {
    const key = queueKey(topic, queueId);
    let tail = this.queues.get(key);
    if (!tail)
      this.queues.set(
        key,
        (tail = { topic, queueId, units: new ByteRun(this.endOf(topic, queueId) * QUEUE_UNIT_SIZE) }),
      );
    return tail;
  }

  /** Adds the edits, and returns the store with its log as they will leave it. */
  write(edits: Edits): StoreLayout {
    const { layout, log } = this.survey;
    // Old records after the end would come back to life if a new one ended where one of them begins.
    const debris = log.tail ? [{ position: log.end, length: log.tail.end - log.end }] : [];
    const patched = patchLog(layout, [...debris, ...this.patches]);
    edits.patchLog(patched);
    for (const { topic, queueId, units } of this.queues.values()) {
      const bytes = Buffer.concat(units.toPatches().map(({ source }) => source as Uint8Array));
      writerOf(patched, topic, queueId).append(edits, {
        queueOffset: (units.end - bytes.length) / QUEUE_UNIT_SIZE,
        bytes,
      });
    }
    return patched;
  }

  /** Reads back each queue as a broker would, and follows its first and last new unit into the log. */
  checker(): () => string[] {
    const { root, logDirs, conf } = this.survey.layout;
    const expected = [...this.queues.values()].map(({ topic, queueId, units }) => {
      return { topic, queueId, first: this.endOf(topic, queueId), end: units.end / QUEUE_UNIT_SIZE };
    });
    return () => {
      const layout = readLayout(root, { logDirs }, conf);
      return expected.flatMap(({ topic, queueId, first, end }) => {
        const reader = openQueue(layout, topic, queueId);
        const isServed = (queueOffset: number) => {
          const record = recordAt(layout, reader.unitAt(queueOffset)?.physicalOffset);
          return record?.topic === topic && record.queueId === queueId && record.queueOffset === BigInt(queueOffset);
        };
        const isSound = reader.findEnd() === end && isServed(first) && isServed(end - 1);
        return isSound ? [] : [`Queue ${queueKey(topic, queueId)} does not serve the records that were appended.`];
      });
    };
  }
}

type Changes = Pick<NewRecord, 'topic' | 'queueId' | 'tagsCode'> & { keepsTransaction: boolean };

const MAX_PROPERTIES_SIZE = 32_767;

/** Makes the records that stand in for skipped ones. Undefined means that the properties have no room for the mark. */
export class NewRecords {
  /** Recovery and searches by time go by the order of store times, so this is never before the log's last. */
  readonly storeTimestamp: number;
  private readonly withRecordCrc: boolean;

  constructor(survey: Survey, now: number) {
    const { enabledAppendPropCRC, forceVerifyPropCRC } = survey.layout.settings;
    this.storeTimestamp = Math.max(now, survey.log.lastTimestamp ?? 0);
    this.withRecordCrc = enabledAppendPropCRC === true || forceVerifyPropCRC === true || endsWithRecordCrc(survey);
  }

  /** As `ScheduleMessageService.messageTimeUp` makes it. */
  copy(parked: Original, topic: string, queueId: number, isMarked: boolean): NewRecord | undefined {
    const tagsCode = hashTags(parked.properties.get('TAGS') ?? '');
    return this.from(parked, isMarked, { topic, queueId, tagsCode, keepsTransaction: false });
  }

  /** A due time is whole seconds after its record's store time, so it is rounded up. */
  parkedAgain(parked: Original, dueAt: number): NewRecord | undefined {
    const wait = Math.max(0, Math.ceil((dueAt - this.storeTimestamp) / 1000) * 1000);
    const { topic, queueId } = parked.frame.place;
    return this.from(parked, true, { topic, queueId, tagsCode: this.storeTimestamp + wait, keepsTransaction: true });
  }

  private from(parked: Original, isMarked: boolean, { topic, queueId, tagsCode, keepsTransaction }: Changes) {
    const withRecordCrc = parked.properties.get(RECORD_CRC_NAME) !== undefined || this.withRecordCrc;
    let properties = parked.properties.bytes;
    if (isMarked || withRecordCrc) {
      const items = decodeProperties(properties);
      items.delete(RECORD_CRC_NAME);
      if (isMarked) items.set(RECOVERED_FROM, `${parked.frame.physicalOffset}`);
      properties = encodeProperties(items);
    }
    if (properties.length + (withRecordCrc ? RECORD_CRC_SIZE : 0) > MAX_PROPERTIES_SIZE) return undefined;
    const { storeTimestamp } = this;
    const changes = { topic, queueId, storeTimestamp, properties, withRecordCrc, keepsTransaction };
    return { bytes: storeAgain(parked.frame, changes), topic, queueId, withRecordCrc, tagsCode };
  }
}

/** Whether the broker was last adding that checksum. It may then be demanding it too. */
function endsWithRecordCrc({ layout, audits, dispatchedEnd }: Survey): boolean {
  const last = [...audits.values()].find(({ unitsEnd, max }) => unitsEnd === dispatchedEnd && max > 0);
  const reader = readerOf(last?.files, layout.queueFileSize);
  const unit = last && reader.unitAt(last.max - 1);
  return recordAt(layout, unit?.physicalOffset)?.properties.has(RECORD_CRC_NAME) ?? false;
}
