// The hot loop, in AssemblyScript. It takes sound records and allocates nothing. Whatever else it meets, it leaves
// to the `SegmentWalker`. Field positions are those of `layout` in formats/commit-log/record.ts.
// Node 20 inlines no WebAssembly call by itself, so `inline.always` marks those that every record makes.
import {
  BORN_HOST_V6,
  FIELD_AT,
  LOST_FLAG,
  MAGIC_V1,
  MAGIC_V2,
  MIN_RECORD_SIZE,
  NOT_QUEUED,
} from '../../../formats/commit-log/layout';
import { ENTRY_AT } from '../../../formats/dledger';
import { ODD_TIME_STEP, QUEUE } from '../cells';
import { LONGEST_IN_BATCH } from './body-batch';
import { maskedCrc32 } from './crc32';
import { addOddProperties, addOddRecord, areWellFormed, resetOddRecords } from './odd-records';
import { addIfCopy, addParked, addResent, mayBeCopy, resetEvents } from './delay-events';
import { claimFurther, isFull, resetFurtherOffsets } from './further-offsets';
import { GUESSES, lookAhead, lookLessFar, resetLookAhead, soundUntil } from './look-ahead';
import { flagsOf, headerSize, int16At, int32At, int64At, isInt32At, STAGE, WINDOW } from './memory';
import {
  DELAY,
  has,
  hashTags,
  INNER_NUM,
  integer,
  locate,
  MULTI_DISPATCH,
  NO_NUMBER,
  RECORD_CRC,
  RESENT_FROM,
  TIMER_OUT,
} from './properties';
import { countRecord, isNamed, numberOf, queueField, resetQueues } from './queues';
import { checkRecordCrc, resetChecksums } from './record-checksums';
import { addRow, getsRow, resetRows } from './rows';
import { addTimer, addTimerCopy, resetTimers } from './timer-events';
import { claim, claimFor, resetUnits } from './units';

export { eventCount } from './delay-events';
export { claimLightQueues, isFull } from './further-offsets';
export {
  CHECKSUM_FAILURES,
  EVENTS,
  EXPECTED_SUMS,
  SUMS,
  ODD_RECORDS,
  QUEUES,
  ROWS,
  RUNS,
  STAGE,
  BLOCKS,
  TIMERS,
  TIMES,
  UNITS,
  WATCHED_KEY,
  WINDOW,
} from './memory';
export { soundUntil } from './look-ahead';
export { oddCount } from './odd-records';
export { addKnownQueue, forgetKnownQueues, queueCount } from './queues';
export { beginSums, expiredUnits, keySums, sumUnits, usedUnits } from './sums';
export { failureCount } from './record-checksums';
export { keepRows, rowCount } from './rows';
export { timerCount } from './timer-events';
export { compare, runCount, blockCount, vouch } from './units';

export let records = 0;
/** The physical offsets of the last record and after it, and its store time. */
export let lastRecord: f64 = 0;
export let recordsEnd: f64 = 0;
export let lastTimestamp: f64 = 0;
/** 1 once a record has asked for units in further queues. */
export let multiDispatch = 0;

/** The term of the last DLedger entry that `scan` took, or else the one that it was given. */
export let lastTerm: f64 = 0;
/** Records from this physical offset on are not committed, so they have no claim to a queue offset. */
let committedEnd: f64 = Infinity;

export function commitUpTo(end: f64): void {
  committedEnd = end;
}

let followsQueues = true;

/** Begins a range. A scan that has no queues to compare gets no runs and no events. */
export function reset(withQueues: bool): void {
  followsQueues = withQueues;
  committedEnd = Infinity;
  records = multiDispatch = 0;
  recordsEnd = 0;
  resetQueues();
  resetEvents();
  resetTimers();
  resetUnits();
  resetFurtherOffsets();
  resetChecksums();
  resetOddRecords();
  resetRows();
  resetLookAhead();
}

/**
 * Takes the sound records that start from `from` up to `until` in the window, and end by `end`. Returns the position at
 * which it stopped. `base` is the physical offset of the window's first byte. Under DLedger, each record follows `gap`
 * bytes of header, and the scan also stops where the term falls below the last one, which is `term` at first.
 */
export function scan(from: i32, until: i32, end: i32, base: f64, gap: i32, term: f64): i32 {
  const start = <i64>base;
  let position = from + gap;
  let guess: usize = 0;
  let guessesEnd: usize = 0;
  lastTerm = term;
  while (position - gap < until && end - position >= MIN_RECORD_SIZE && !isFull()) {
    if (guess == guessesEnd) {
      guess = GUESSES;
      guessesEnd = lookAhead(position, end, gap);
    }
    const record = WINDOW + position;
    if (gap) term = <f64>int64At(record - gap + ENTRY_AT.term);
    if (term < lastTerm) break;
    const size = int32At(record);
    const isRecord = isInt32At(record + 4, MAGIC_V1) || isInt32At(record + 4, MAGIC_V2);
    if (!isRecord || size < MIN_RECORD_SIZE || size > end - position) break;
    const header = inline.always(headerSize(record));
    const bodyLength = int32At(record + header - 4);
    const physicalOffset = start + position;
    if (bodyLength < 0 || bodyLength > size - header - 3 || int64At(record + 28) != physicalOffset) break;
    const isChecked = position < soundUntil && <usize>bodyLength <= LONGEST_IN_BATCH;
    if (!isChecked && maskedCrc32(record + header, bodyLength) != int32At(record + 8)) break;
    const trailer = record + header + bodyLength;
    if (!inline.always(take(record, trailer, record + size, physicalOffset, size, load<i32>(guess), -1))) break;
    guess += 4;
    lastTerm = term;
    position += size + gap;
  }
  if (guess + 4 < guessesEnd) lookLessFar();
  return position - gap;
}

/**
 * Takes the record in the stage: a header, and then the trailer that followed its body. `recordCrc` is its checksum
 * for `__CRC32#`. Returns false if it is parked with a DELAY that is no number, which stops the broker's recovery.
 */
export function takeStaged(length: i32, recordCrc: i32): bool {
  return take(STAGE, STAGE + headerSize(STAGE), STAGE + length, int64At(STAGE + 28), int32At(STAGE), -1, recordCrc);
}

/** Returns false, having taken nothing, if the topic and properties are not sound. `guess` is a queue, or -1. */
function take(
  record: usize,
  trailer: usize,
  end: usize,
  physicalOffset: i64,
  size: i32,
  guess: i32,
  recordCrc: i32,
): bool {
  const isWide = isInt32At(record + 4, MAGIC_V2);
  const topicLength = isWide ? int16At(trailer) : <i32>load<i8>(trailer);
  const topic = trailer + (isWide ? 2 : 1);
  const properties = topic + topicLength + 2;
  if (topicLength < 0 || properties > end || int16At(properties - 2) != <i32>(end - properties)) return false;
  const isWellFormed = inline.always(areWellFormed(properties, end, inline.always(locate(properties, end))));
  const sysFlag = flagsOf(record);
  const queueId = int32At(record + 12);
  const isGuessed = guess >= 0 && inline.always(isNamed(guess, topic, topicLength, queueId));
  const queue = isGuessed ? guess : numberOf(topic, topicLength, queueId);
  const isParked = queueField(queue, QUEUE.isSchedule) != 0;
  if (isParked && has(DELAY) && integer(DELAY) == NO_NUMBER) return false;

  const bornEnd = record + (sysFlag & BORN_HOST_V6 ? 68 : 56);
  records++;
  countRecord(queue, size);
  if (has(MULTI_DISPATCH)) multiDispatch = 1;
  lastRecord = <f64>physicalOffset;
  recordsEnd = <f64>(physicalOffset + size);
  const storeTimestamp = <f64>int64At(bornEnd);
  const isTimeOdd = records > 1 && abs(storeTimestamp - lastTimestamp) > ODD_TIME_STEP;
  lastTimestamp = storeTimestamp;
  if (has(RECORD_CRC))
    checkRecordCrc(record == STAGE ? recordCrc : maskedCrc32(record, size - 20), physicalOffset, records);

  if ((!isWellFormed || isTimeOdd || sysFlag & NOT_QUEUED) && int32At(record + FIELD_AT.flag) != LOST_FLAG) {
    if (isTimeOdd || sysFlag & NOT_QUEUED) addOddRecord(physicalOffset);
    else addOddProperties(physicalOffset, queue);
  }
  const body = record + inline.always(headerSize(record));
  if (followsQueues && !(sysFlag & NOT_QUEUED)) {
    let event: usize = 0;
    const isCommitted = <f64>physicalOffset < committedEnd;
    // A copy counts in any case: a node's cursors matter only once it leads, and then its whole log gets committed.
    if (!isParked && (mayBeCopy() || !isWellFormed)) addIfCopy(record, bornEnd, body, queue, !isWellFormed);
    else if (isParked && isCommitted) event = addParked(record, bornEnd, body);
    if (has(RESENT_FROM)) addResent();
    if (isCommitted && queueField(queue, QUEUE.isTimers)) addTimer(record, bornEnd, body);
    else if (has(TIMER_OUT)) addTimerCopy(record, bornEnd, body, queue);
    if (isCommitted) {
      const queueOffset = <f64>int64At(record + 20);
      claimFor(physicalOffset, size, inline.always(hashTags()), lastTimestamp);
      inline.always(claim(queue, queueOffset, event));
      if (has(INNER_NUM) || has(MULTI_DISPATCH)) claimFurther(queue, queueOffset, sysFlag, records);
    }
  }
  if (inline.always(getsRow(record))) inline.always(addRow(record, bornEnd, body, trailer, end, queue));
  return true;
}
