import path from 'node:path';
import { getInt64, viewOf } from '../../formats/bytes.js';
import type { RecordView } from '../../formats/commit-log/record-view.js';
import { FILLER_SIZE, QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { isDueTime, isExtAddress } from '../../formats/tags-code.js';
import { readUnits } from '../queue-reader.js';
import type { QueueNames } from './queue-names.js';
import { Rows } from './rows.js';
import {
  DELAY_UNKNOWN,
  EVENT,
  RUN,
  UNIT_MATCHES,
  UNIT_MISSING,
  UNIT_TAG_DIFFERS,
  UNIT_WRONG,
  type ScanSetup,
} from './summary.js';

/** The cells of a record that awaits comparison. `event` is its row among the delay events, or -1. */
const CLAIM = { stretch: 0, physicalOffset: 1, size: 2, tagsHash: 3, event: 4, width: 5 } as const;

/** Records of one queue in consecutive slots, whose units one read can fetch. */
interface Stretch {
  index: number;
  queue: number;
  slot: number;
  count: number;
  /** Where its next unit lies among the fetched ones, and how many have been compared. */
  at: number;
  compared: number;
  runState: number;
  runStart: number;
  runOffset: number;
  runEnd: number;
}

/** Collects a range's records, then compares each with the unit in the slot that it names. */
export class UnitComparer {
  private readonly claims = new Rows(CLAIM.width);
  private readonly runs = new Rows(RUN.width);
  private stretches: Stretch[] = [];
  private latest: (Stretch | undefined)[] = [];
  private units = new Uint8Array(0);

  constructor(
    private readonly setup: ScanSetup,
    private readonly onRead: (bytes: number) => void,
  ) {}

  add(queue: number, record: RecordView, tagsHash: number, event: number): void {
    const { queueOffset: slot, physicalOffset, totalSize: size } = record;
    while (this.latest.length <= queue) this.latest.push(undefined);
    let stretch = this.latest[queue];
    if (stretch === undefined || stretch.slot + stretch.count !== slot) {
      const index = this.stretches.length;
      stretch = {
        index,
        queue,
        slot,
        count: 0,
        at: 0,
        compared: 0,
        runState: -1,
        runStart: 0,
        runOffset: 0,
        runEnd: 0,
      };
      this.stretches.push(stretch);
      this.latest[queue] = stretch;
    }
    stretch.count++;
    const row = this.claims.add();
    const { data } = this.claims;
    data[row + CLAIM.stretch] = stretch.index;
    data[row + CLAIM.physicalOffset] = physicalOffset;
    data[row + CLAIM.size] = size;
    data[row + CLAIM.tagsHash] = tagsHash;
    data[row + CLAIM.event] = event;
  }

  /** Returns the runs, fills in each parked record's `unitDelay`, and makes ready for the next range. */
  finish(names: QueueNames, events: Float64Array): Float64Array<ArrayBuffer> {
    if (this.setup.queuesDir !== undefined) {
      this.fetchUnits(this.setup.queuesDir, names);
      this.compare(events);
    }
    this.claims.length = 0;
    this.stretches = [];
    this.latest = [];
    return this.runs.take();
  }

  private fetchUnits(queuesDir: string, names: QueueNames): void {
    const size = (this.claims.length / CLAIM.width) * QUEUE_UNIT_SIZE;
    if (this.units.length < size) this.units = new Uint8Array(Math.ceil(size * 1.25));
    let at = 0;
    for (const stretch of this.stretches) {
      stretch.at = at;
      const target = this.units.subarray(at, (at += stretch.count * QUEUE_UNIT_SIZE));
      const topic = names.topics[stretch.queue]!;
      if (isFolderName(topic) && stretch.slot >= 0 && stretch.slot < 2 ** 48) {
        const dir = `${queuesDir}${path.sep}${topic}${path.sep}${names.queueIds[stretch.queue]!}`;
        readUnits(dir, this.setup.queueFileSize, stretch.slot, target);
        this.onRead(target.length);
      } else {
        target.fill(0);
      }
    }
  }

  private compare(events: Float64Array): void {
    const view = viewOf(this.units);
    const { data, length } = this.claims;
    for (let row = 0; row < length; row += CLAIM.width) {
      const stretch = this.stretches[data[row + CLAIM.stretch]! | 0]!;
      const physicalOffset = data[row + CLAIM.physicalOffset]!;
      const size = data[row + CLAIM.size]!;
      const { at } = stretch;
      const unitOffset = getInt64(view, at);
      const unitSize = view.getInt32(at + 8);
      const tagsCode = getInt64(view, at + 12);
      let state = UNIT_MATCHES;
      if (unitOffset !== physicalOffset || unitSize !== size) {
        const isEmpty = unitOffset === 0 && tagsCode === 0 && (unitSize === 0 || unitSize === FILLER_SIZE);
        state = isEmpty ? UNIT_MISSING : UNIT_WRONG;
      } else {
        const event = data[row + CLAIM.event]! | 0;
        // A store time that no clock has shown is damage in the record, and nothing to judge its unit by.
        const isTimeless = event >= 0 && !(Math.abs(events[event + EVENT.storeTimestamp]!) < 2 ** 52);
        if (isTimeless || isExtAddress(view.getInt32(at + 12))) {
          if (event >= 0) events[event + EVENT.unitDelay] = DELAY_UNKNOWN;
        } else if (event >= 0 && isDueTime(tagsCode, events[event + EVENT.storeTimestamp]!)) {
          events[event + EVENT.unitDelay] = tagsCode - events[event + EVENT.storeTimestamp]!;
        } else if (tagsCode !== data[row + CLAIM.tagsHash]) {
          // A parked record may have the hash too: the crash recovery of 4.9.2 to 4.9.8 writes it for the due time.
          state = UNIT_TAG_DIFFERS;
        }
      }
      if (state !== stretch.runState) {
        if (stretch.compared > 0) this.closeRun(stretch);
        stretch.runState = state;
        stretch.runStart = stretch.compared;
        stretch.runOffset = physicalOffset;
      }
      stretch.runEnd = physicalOffset + size;
      stretch.at += QUEUE_UNIT_SIZE;
      if (++stretch.compared === stretch.count) this.closeRun(stretch);
    }
  }

  private closeRun(stretch: Stretch): void {
    const row = this.runs.add();
    const { data } = this.runs;
    data[row + RUN.queue] = stretch.queue;
    data[row + RUN.state] = stretch.runState;
    data[row + RUN.slot] = stretch.slot + stretch.runStart;
    data[row + RUN.count] = stretch.compared - stretch.runStart;
    data[row + RUN.firstOffset] = stretch.runOffset;
    data[row + RUN.lastEnd] = stretch.runEnd;
  }
}

/** A topic comes from disk, and must not lead us to a file elsewhere. */
function isFolderName(topic: string): boolean {
  return !/^\.{0,2}$|[/\\\0]/.test(topic);
}
