import {
  DELAY_LOST,
  DELAY_UNKNOWN,
  EVENT,
  MAX_GROUPS,
  QUEUE,
  RUN,
  BLOCK,
  BLOCK_HAS_TIMES,
  BLOCK_IN_DOUBT,
  UNIT_IN_DOUBT,
  UNIT_MATCHES,
  UNIT_MISSING,
  UNIT_TAG_DIFFERS,
  UNIT_WRONG,
} from '../cells';
import {
  cell,
  CLAIM_SIZE,
  CLAIMS,
  CLAIMED_SUMS,
  EXPECTED_SUMS,
  int32At,
  int64At,
  PROGRESS,
  PROGRESS_SIZE,
  RUNS,
  setCell,
  BLOCKS,
  TIMES,
  UNITS,
} from './memory';
import { knownCount, queueField, setQueueField } from './queues';
import { hashUnit } from './sums';

/** A record that awaits comparison. `event` is its row among the delay events, or 0. */
@unmanaged
class Claim {
  physicalOffset!: i64;
  storeTimestamp!: f64;
  size!: i32;
  tagsHash!: i32;
  /** The index of its block, and below that its group, in `GROUP_BITS`. */
  block!: i32;
  event!: usize;
}

/** How far a range has been compared, and the run that is open in it. */
@unmanaged
class Progress {
  runOffset!: i64;
  lastOffset!: i64;
  runEnd!: i64;
  unit!: usize;
  compared!: i32;
  runStart!: i32;
  runState!: i32;
  marks!: i32;
}

const GROUP_BITS = 11;

/** Ten years. A due time further off than that is noise. */
const LONGEST_DELAY_SECONDS = 315_360_000;

/** 1 for each group whose sums agree. */
const VOUCHED = memory.data(MAX_GROUPS + 1);

export let blockCount = 0;
export let runCount = 0;
let claimsEnd: usize = CLAIMS;

/**
 * The first block of a known queue has the queue's number. It can then be fetched along with the queue's row, and the
 * host gets the runs in the order of its own tables.
 */
export function resetUnits(): void {
  for (blockCount = 0; blockCount < knownCount; blockCount++) setCell(blockAt(blockCount), BLOCK.count, 0);
  runCount = 0;
  claimsEnd = CLAIMS;
  memory.fill(CLAIMED_SUMS, 0, (MAX_GROUPS + 1) * 8);
  memory.fill(VOUCHED, 0, MAX_GROUPS + 1);
}

function blockAt(index: i32): usize {
  return BLOCKS + index * BLOCK.width * 8;
}

/** The record that makes the claims which follow. */
let recordOffset: i64 = 0;
let recordSize = 0;
let recordTags = 0;
let recordTime: f64 = 0;

export function claimFor(physicalOffset: i64, size: i32, tagsHash: i32, storeTimestamp: f64): void {
  recordOffset = physicalOffset;
  recordSize = size;
  recordTags = tagsHash;
  recordTime = storeTimestamp;
}

/** A claim that may only repeat an earlier record's. It gets a range of its own. */
export function claimInDoubt(queue: i32, queueOffset: f64): void {
  setQueueField(queue, QUEUE.block, -1);
  claim(queue, queueOffset, 0);
  setCell(blockAt(queueField(queue, QUEUE.block)), BLOCK.marks, BLOCK_IN_DOUBT);
  setQueueField(queue, QUEUE.block, -1);
}

/** Notes that the record names an offset of a queue as its own. */
export function claim(queue: i32, queueOffset: f64, event: usize): void {
  let index = queueField(queue, QUEUE.block);
  const group = queueField(queue, QUEUE.group);
  if (index < 0 || cell(blockAt(index), BLOCK.queueOffset) + cell(blockAt(index), BLOCK.count) != queueOffset) {
    index = queue < knownCount && cell(blockAt(queue), BLOCK.count) == 0 ? queue : blockCount++;
    setQueueField(queue, QUEUE.block, index);
    setCell(blockAt(index), BLOCK.queue, queue);
    setCell(blockAt(index), BLOCK.queueOffset, queueOffset);
    setCell(blockAt(index), BLOCK.count, 0);
    setCell(blockAt(index), BLOCK.marks, 0);
    setCell(blockAt(index), BLOCK.firstOffset, <f64>recordOffset);
    setCell(blockAt(index), BLOCK.group, group);
  }
  setCell(blockAt(index), BLOCK.lastOffset, <f64>recordOffset);
  setCell(blockAt(index), BLOCK.lastEnd, <f64>(recordOffset + recordSize));
  const sum = CLAIMED_SUMS + group * 8;
  const hash = inline.always(hashUnit(queue, <i64>queueOffset, recordOffset, recordSize, recordTags));
  store<u64>(sum, load<u64>(sum) + hash);
  setCell(blockAt(index), BLOCK.count, cell(blockAt(index), BLOCK.count) + 1);
  const each = changetype<Claim>(claimsEnd);
  each.physicalOffset = recordOffset;
  each.storeTimestamp = recordTime;
  each.size = recordSize;
  each.tagsHash = recordTags;
  each.block = (index << GROUP_BITS) | group;
  each.event = event;
  claimsEnd += CLAIM_SIZE;
}

/** Once the host has given the expected sums, makes runs of the blocks that they vouch for. Those need no units. */
export function vouch(): void {
  for (let group = 0; group < MAX_GROUPS; group++)
    store<u8>(VOUCHED + group, <u8>(load<u64>(CLAIMED_SUMS + group * 8) == load<u64>(EXPECTED_SUMS + group * 8)));
  for (let index = 0; index < blockCount; index++) {
    const block = blockAt(index);
    if (cell(block, BLOCK.count) == 0 || !load<u8>(VOUCHED + <i32>cell(block, BLOCK.group))) continue;
    const row = RUNS + runCount++ * RUN.width * 8;
    setCell(row, RUN.queue, cell(block, BLOCK.queue));
    setCell(row, RUN.state, UNIT_MATCHES);
    setCell(row, RUN.queueOffset, cell(block, BLOCK.queueOffset));
    setCell(row, RUN.count, cell(block, BLOCK.count));
    setCell(row, RUN.firstOffset, cell(block, BLOCK.firstOffset));
    setCell(row, RUN.lastOffset, cell(block, BLOCK.lastOffset));
    setCell(row, RUN.lastEnd, cell(block, BLOCK.lastEnd));
    setCell(block, BLOCK.count, 0);
  }
}

/** Once the host has read the other blocks' units, makes the runs and fills in each parked record's `unitDelay`. */
export function compare(): void {
  for (let index = 0, unit = UNITS; index < blockCount; index++) {
    if (cell(blockAt(index), BLOCK.count) == 0) continue;
    const progress = changetype<Progress>(PROGRESS + <usize>index * PROGRESS_SIZE);
    progress.unit = unit;
    progress.compared = 0;
    progress.runState = -1;
    progress.marks = <i32>cell(blockAt(index), BLOCK.marks);
    unit += <usize>cell(blockAt(index), BLOCK.count) * 20;
  }
  for (let at = CLAIMS; at < claimsEnd; at += CLAIM_SIZE) {
    const each = changetype<Claim>(at);
    if (load<u8>(VOUCHED + (each.block & ((1 << GROUP_BITS) - 1)))) continue;
    const block = blockAt(each.block >>> GROUP_BITS);
    const progress = changetype<Progress>(PROGRESS + <usize>(each.block >>> GROUP_BITS) * PROGRESS_SIZE);
    const isPlain = progress.marks == 0 && each.event == 0 && isAsClaimed(progress.unit, each);
    const state = isPlain ? UNIT_MATCHES : markedStateOf(progress, each);
    if (state != UNIT_MATCHES) correct(progress.unit, each);
    if (state != progress.runState) {
      if (progress.compared > 0) closeRun(block, progress);
      progress.runState = state;
      progress.runStart = progress.compared;
      progress.runOffset = each.physicalOffset;
    }
    progress.lastOffset = each.physicalOffset;
    progress.runEnd = each.physicalOffset + each.size;
    progress.unit += 20;
    if (<f64>++progress.compared == cell(block, BLOCK.count)) closeRun(block, progress);
  }
}

/** The usual case, in few enough steps that the processor fetches the units of several queues at once. */
function isAsClaimed(unit: usize, record: Claim): bool {
  const differences =
    (int64At(unit) ^ record.physicalOffset) |
    (int32At(unit + 8) ^ record.size) |
    (int64At(unit + 12) ^ record.tagsHash);
  return differences == 0;
}

function markedStateOf(progress: Progress, record: Claim): i32 {
  if (progress.marks & BLOCK_IN_DOUBT) {
    // 4.x gives the light unit of a parked record its due time for a tags code, so only the place counts.
    const state = stateOf(progress.unit, record);
    return state == UNIT_MATCHES || state == UNIT_TAG_DIFFERS ? UNIT_MATCHES : state | UNIT_IN_DOUBT;
  }
  const time = progress.marks & BLOCK_HAS_TIMES ? load<f64>(TIMES + ((progress.unit - UNITS) / 20) * 8) : NaN;
  const state = stateOf(progress.unit, record);
  if (state != UNIT_MATCHES || isNaN(time) || time == record.storeTimestamp) return state;
  if (record.event != 0) setCell(record.event, EVENT.unitDelay, DELAY_LOST);
  return UNIT_TAG_DIFFERS;
}

function stateOf(unit: usize, record: Claim): i32 {
  const physicalOffset = int64At(unit);
  const size = int32At(unit + 8);
  const tagsCode = int64At(unit + 12);
  if (physicalOffset != record.physicalOffset || size != record.size) {
    const isZerosOrFiller = physicalOffset == 0 && tagsCode == 0 && (size == 0 || size == 0x7fffffff);
    return isZerosOrFiller ? UNIT_MISSING : UNIT_WRONG;
  }
  // The host has put the tags code in place of each address that leads to one in consumequeue_ext.
  if (record.event != 0) {
    const storeTimestamp = cell(record.event, EVENT.storeTimestamp);
    // A store time that no clock has shown is damage in the record, and nothing to judge its unit by.
    const isUnknown = abs(storeTimestamp) >= 2.0 ** 52;
    const delay = isUnknown ? <i64>DELAY_UNKNOWN : tagsCode - <i64>storeTimestamp;
    if (isUnknown || (delay >= 0 && delay % 1000 == 0 && delay / 1000 <= LONGEST_DELAY_SECONDS)) {
      setCell(record.event, EVENT.unitDelay, <f64>delay);
      return UNIT_MATCHES;
    }
    // It may have the hash too: the crash recovery of 4.9.2 to 4.9.8 writes that for the due time.
  }
  return tagsCode == record.tagsHash ? UNIT_MATCHES : UNIT_TAG_DIFFERS;
}

function correct(unit: usize, record: Claim): void {
  store<i64>(unit, bswap<i64>(record.physicalOffset));
  store<i32>(unit, bswap<i32>(record.size), 8);
  store<i64>(unit, bswap<i64>(<i64>record.tagsHash), 12);
}

function closeRun(block: usize, progress: Progress): void {
  const row = RUNS + runCount++ * RUN.width * 8;
  setCell(row, RUN.queue, cell(block, BLOCK.queue));
  setCell(row, RUN.state, progress.runState);
  setCell(row, RUN.queueOffset, cell(block, BLOCK.queueOffset) + progress.runStart);
  setCell(row, RUN.count, progress.compared - progress.runStart);
  setCell(row, RUN.firstOffset, <f64>progress.runOffset);
  setCell(row, RUN.lastOffset, <f64>progress.lastOffset);
  setCell(row, RUN.lastEnd, <f64>progress.runEnd);
  setCell(row, RUN.units, <f64>(progress.unit - <usize>(progress.compared - progress.runStart) * 20));
}
