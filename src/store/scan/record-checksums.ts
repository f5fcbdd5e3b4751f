import { RECORD_CRC, type PropertySpans } from '../../formats/commit-log/property-spans.js';
import type { RecordView } from '../../formats/commit-log/record-view.js';
import { maskedCrc32 } from '../../formats/crc32.js';

const PROPERTY_SIZE = 20;
const DIGITS = 10;
const MAX_FAILURES = 10;

/**
 * Checks the `__CRC32#` property, which covers a whole record. A broker with the feature off stores whatever old value
 * a message arrives with, so a failure counts only between two records that pass.
 */
export class RecordChecksums {
  readonly failures: number[] = [];
  private lastPassed = -1;
  private suspect = -1;

  /** `ordinal` counts the records of the range. */
  check(bytes: Uint8Array, record: RecordView, properties: PropertySpans, ordinal: number): void {
    const start = properties.starts[RECORD_CRC]!;
    let stored = 0;
    for (let digit = DIGITS - 1; digit >= 0; digit--) stored = stored * 10 + (bytes[start + digit] ?? 0) - 0x30;
    if (stored !== maskedCrc32(record.view, record.start, record.totalSize - PROPERTY_SIZE)) {
      this.suspect = record.physicalOffset;
      return;
    }
    if (this.suspect >= 0 && this.lastPassed >= 0 && this.lastPassed === ordinal - 2) {
      if (this.failures.length < MAX_FAILURES) this.failures.push(this.suspect);
    }
    this.lastPassed = ordinal;
    this.suspect = -1;
  }
}
