import { CHECKSUM_FAILURES } from './memory';
import { RECORD_CRC, startOf } from './properties';

const MAX_FAILURES = 10;

export let failureCount = 0;
let lastPassed = -1;
let suspect: i64 = -1;

export function resetChecksums(): void {
  failureCount = 0;
  lastPassed = -1;
  suspect = -1;
}

/**
 * Checks the `__CRC32#` property, which covers a whole record. A broker with the feature off stores whatever old value
 * a message arrives with, so a failure counts only between two records that pass. `ordinal` counts the records.
 */
export function checkRecordCrc(computed: i32, physicalOffset: i64, ordinal: i32): void {
  let stored: i64 = 0;
  for (let digit = 9; digit >= 0; digit--) stored = stored * 10 + load<u8>(startOf(RECORD_CRC) + digit) - 0x30;
  if (stored != computed) {
    suspect = physicalOffset;
    return;
  }
  if (suspect >= 0 && lastPassed >= 0 && lastPassed == ordinal - 2 && failureCount < MAX_FAILURES) {
    store<f64>(CHECKSUM_FAILURES + failureCount++ * 8, <f64>suspect);
  }
  lastPassed = ordinal;
  suspect = -1;
}
