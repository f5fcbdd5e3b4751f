import { FIELD_AT, LOST_FLAG } from '../../../formats/commit-log/layout';
import { NO_WAIT, PLACEHOLDER, ROW } from '../cells';
import { beginKeyLow } from './copy-key';
import { ascii, int32At, int64At, isSame, mix, mixBytes, ROWS } from './memory';
import { endOf, has, hashTags, REAL_TOPIC, RETRY_TOPIC, startOf, target, WAIT } from './properties';
import { numberOf } from './queues';
import { hasWatchedKey, watchKeys } from './watched-keys';

const TRUE = ascii('true', memory.data(8));

export let rowCount = 0;
let keepsRows = false;
let keepsAll = false;
let bornAt: f64 = NaN;
let keepsHashes = false;
let keepsIds = false;

export function resetRows(): void {
  rowCount = 0;
  keepsRows = false;
}

/** Asks for rows in this range: of the records with a key in `WATCHED_KEY` or that born time, or else of all. */
export function keepRows(watchedKeysSize: i32, watchedBornAt: f64, withHashes: bool, withIds: bool): void {
  keepsIds = withIds;
  keepsHashes = withHashes;
  keepsRows = true;
  keepsAll = watchedKeysSize < 0 && isNaN(watchedBornAt);
  watchKeys(max(0, watchedKeysSize));
  bornAt = watchedBornAt;
}

export function getsRow(record: usize): bool {
  return keepsRows && (keepsAll || inline.always(hasWatchedKey()) || <f64>int64At(record + 40) == bornAt);
}

export function addRow(record: usize, bornEnd: usize, body: usize, trailer: usize, end: usize, queue: i32): void {
  const row = ROWS + rowCount++ * ROW.width * 4;
  store<f64>(row + ROW.storeTimestamp * 4, <f64>int64At(bornEnd));
  store<f64>(row + ROW.bornTimestamp * 4, <f64>int64At(record + 40));
  store<f64>(row + ROW.physicalOffset * 4, <f64>int64At(record + 28));
  store<i32>(row + ROW.size * 4, int32At(record));
  store<i32>(row + ROW.queue * 4, queue);
  store<i32>(row + ROW.target * 4, has(REAL_TOPIC) ? target() : -1);
  store<i32>(
    row + ROW.firstTopic * 4,
    has(RETRY_TOPIC) ? numberOf(startOf(RETRY_TOPIC), lengthOf(RETRY_TOPIC), 0) : -1,
  );
  store<i32>(row + ROW.tagsHash * 4, inline.always(hashTags()));
  store<i32>(row + ROW.reconsumeTimes * 4, int32At(body - 16));
  store<i32>(row + ROW.sysFlag * 4, int32At(record + 36));
  const waits = !has(WAIT) || (lengthOf(WAIT) == 4 && isSame(startOf(WAIT), TRUE, 4));
  const isPlaceholder = int32At(record + FIELD_AT.flag) == LOST_FLAG;
  store<i32>(row + ROW.marks * 4, (waits ? 0 : NO_WAIT) | (isPlaceholder ? PLACEHOLDER : 0));
  if (keepsIds) store<u64>(row + ROW.contentHash * 4, mix(beginKeyLow(record), 0));
  if (!keepsHashes) return;
  // Users keep digests that are made of these, so another formula needs a new version of that format.
  const content = mixBytes(mixBytes(mixBytes(0, record, record + 40), body - 16, body), trailer, end);
  store<i32>(row + ROW.contentHash * 4, <i32>(content >> 32));
  store<i32>(row + ROW.stampHash * 4, <i32>(mixBytes(0, record + 40, body - 16) >> 32));
}

function lengthOf(property: i32): usize {
  return endOf(property) - startOf(property);
}
