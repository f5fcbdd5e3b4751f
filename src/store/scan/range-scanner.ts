import { NOT_QUEUED, SCHEDULE_TOPIC } from '../../formats/commit-log/layout.js';
import { DELAY, PropertySpans, REAL_TOPIC, RECORD_CRC, TAGS } from '../../formats/commit-log/property-spans.js';
import { foldingBuffer } from '../../formats/crc32-folding.js';
import { hashTags } from '../../formats/tags-code.js';
import { FileWindow, WINDOW_SIZE } from '../file-window.js';
import { SegmentWalker, type Damage } from '../segment-walker.js';
import { DelayEvents } from './delay-events.js';
import { QueueNames } from './queue-names.js';
import { RecordChecksums } from './record-checksums.js';
import { addDamage, type LogRange, type RangeSummary, type ScanSetup } from './summary.js';
import { UnitComparer } from './unit-comparer.js';

/** Reads ranges of the log into summaries. This is the hot loop: an ordinary record allocates nothing. */
export class RangeScanner {
  private readonly window: FileWindow;
  private readonly properties = new PropertySpans();
  private readonly events = new DelayEvents();
  private readonly comparer: UnitComparer;

  /** `onRead` hears of every read, of the log or of a queue. */
  constructor(
    private readonly setup: ScanSetup,
    onRead: (bytes: number, isLog: boolean) => void,
  ) {
    this.window = new FileWindow(foldingBuffer(WINDOW_SIZE), (bytes) => onRead(bytes, true));
    this.comparer = new UnitComparer(setup, (bytes) => onRead(bytes, false));
  }

  scan(range: LogRange): RangeSummary {
    this.window.open(range.segment.path);
    try {
      return this.walk(range);
    } finally {
      this.window.close();
    }
  }

  private walk({ segment, from, until, lastTimestamp }: LogRange): RangeSummary {
    const { window, properties, events, comparer, setup } = this;
    const names = new QueueNames();
    const checksums = new RecordChecksums();
    const damages: Damage[] = [];
    const walker = new SegmentWalker(window, segment, {
      fileSize: setup.logFileSize,
      dispatchedEnd: setup.dispatchedEnd,
      onDamage: (damage) => addDamage(damages, damage),
    });
    const { record } = walker;
    walker.position = from;
    walker.lastTimestamp = lastTimestamp ?? -Infinity;
    if (lastTimestamp === undefined && from > 0) walker.seek(from, until);

    const first = walker.position;
    let records = 0;
    let recordsEnd = 0;
    while (walker.next(until)) {
      const { bytes, view } = window.buffer;
      const { physicalOffset, totalSize, topicStart, propertiesStart } = record;
      records++;
      recordsEnd = physicalOffset + totalSize;
      properties.locate(view, propertiesStart, propertiesStart + record.propertiesLength);
      if (properties.has(RECORD_CRC)) checksums.check(bytes, record, properties, records);
      if (record.sysFlag & NOT_QUEUED) continue;

      const queue = names.indexOf(view, topicStart, topicStart + record.topicLength, record.queueId);
      let event = -1;
      if (record.topicLength === SCHEDULE_TOPIC.length && names.topics[queue] === SCHEDULE_TOPIC) {
        event = events.addParked(bytes, record, properties, names);
        if (properties.has(DELAY) && Number.isNaN(properties.integer(bytes, DELAY))) {
          const cause = 'the DELAY property of a parked record is not a number';
          addDamage(damages, { start: physicalOffset, end: recordsEnd, cause, stopsRecovery: true, places: 1 });
        }
      } else if (properties.has(REAL_TOPIC)) {
        events.addIfCopy(bytes, record, properties, names, queue);
      }
      const tagsHash = properties.has(TAGS) ? hashTags(bytes, properties.starts[TAGS]!, properties.ends[TAGS]!) : 0;
      comparer.add(queue, record, tagsHash, event);
    }

    const delayEvents = events.rows.take();
    return {
      first,
      next: walker.position,
      ending: walker.ending,
      records,
      recordsEnd,
      lastTimestamp: walker.lastTimestamp,
      damages,
      checksumFailures: checksums.failures,
      topics: names.topics,
      queueIds: names.queueIds,
      runs: comparer.finish(names, delayEvents),
      delayEvents,
    };
  }
}
