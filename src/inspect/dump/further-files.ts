// The entries of the files that take no filter. Undefined stands for work that found none.

import { BATCH_UNIT_SIZE, decodeBatchUnit } from '../../formats/batch-unit.js';
import { TIMER_UNIT_SIZE } from '../../formats/config/timers.js';
import { decodeEpochFile } from '../../formats/controller.js';
import { decodeDLedgerUnit } from '../../formats/dledger-files.js';
import { ENTRY_UNIT_SIZE } from '../../formats/dledger.js';
import { FormatError } from '../../formats/errors.js';
import { decodeExtUnit } from '../../formats/ext-unit.js';
import type { FurtherKind } from '../../formats/file-kind.js';
import { decodeTimerCheckpoint, decodeTimerSlot, decodeTimerUnit } from '../../formats/timer/decode.js';
import { WHEEL_SLOT_SIZE } from '../../formats/timer/layout.js';
import type { LoneFile } from '../../store/lone-file.js';
import { isAllZeros, readBytes } from '../../store/read.js';
import { count } from '../../text/wording.js';
import type { DumpEntry } from './entries.js';
import type { DumpOptions } from './options.js';

type Read = (file: LoneFile, options: DumpOptions) => Iterable<DumpEntry | undefined>;

const UNITS_A_READ = 4096;
const [LARGEST_EXT_UNIT, LARGEST_TEXT] = [1 << 15, 1 << 20];

export const FURTHER_FILES: Record<FurtherKind, Read> = {
  'timer log': unitsOf('timer-unit', TIMER_UNIT_SIZE, decodeTimerUnit),
  'timer wheel': unitsOf('timer-slot', WHEEL_SLOT_SIZE, decodeTimerSlot),
  'DLedger index': unitsOf('dledger-unit', ENTRY_UNIT_SIZE, decodeDLedgerUnit),
  'batch queue': unitsOf('batch-unit', BATCH_UNIT_SIZE, decodeBatchUnit),
  'timer checkpoint': ({ path, size }) => [
    { kind: 'timer-checkpoint', ...decodeTimerCheckpoint(readBytes(path, 0, Math.min(size, 64))) },
  ],
  epoch: ({ path, size }) =>
    decodeEpochFile(readBytes(path, 0, Math.min(size, LARGEST_TEXT))).map((epoch) => ({ kind: 'epoch', ...epoch })),
  ext: extUnitsIn,
};

/** Units of one size can be read on after a bad one. */
function unitsOf(
  kind: DumpEntry['kind'],
  unitSize: number,
  decode: (bytes: Uint8Array, at: number) => object | undefined,
): Read {
  return function* ({ path, size }, { onNote }) {
    const faults: string[] = [];
    for (let start = 0; start < size; start += UNITS_A_READ * unitSize) {
      const bytes = readBytes(path, start, Math.min(UNITS_A_READ * unitSize, size - start));
      for (let at = isAllZeros(bytes) ? bytes.length : 0; at < bytes.length; at += unitSize) {
        if (isAllZeros(bytes, at, Math.min(bytes.length, at + unitSize))) continue;
        const fields = attempt(
          () => decode(bytes, at),
          (cause) => faults.push(faults[0] ?? `at byte ${start + at}. ${cause}`),
        );
        if (fields) yield { kind, filePosition: start + at, ...fields } as DumpEntry;
      }
      yield undefined;
    }
    if (faults[0]) onNote?.(`Stepped over ${count(faults.length, 'bad unit')}, the first ${faults[0]}`);
  };
}

function* extUnitsIn({ path, size }: LoneFile, { onNote }: DumpOptions): Generator<DumpEntry> {
  let [start, bytes]: [number, Uint8Array] = [0, new Uint8Array(0)];
  for (let filePosition = 0; filePosition + 2 <= size;) {
    if (start + bytes.length < Math.min(size, filePosition + LARGEST_EXT_UNIT))
      [start, bytes] = [
        filePosition,
        readBytes(path, filePosition, Math.min(size - filePosition, 8 * LARGEST_EXT_UNIT)),
      ];
    const unit = attempt(
      () => decodeExtUnit(bytes, filePosition - start),
      (cause) => onNote?.(`Nothing from byte ${filePosition} on can be read. ${cause}`),
    );
    if (!unit) return;
    yield { kind: 'ext-unit', filePosition, ...unit };
    filePosition += unit.size;
  }
}

function attempt<T>(decode: () => T, onFault: (cause: string) => unknown): T | undefined {
  try {
    return decode();
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    onFault(error.message);
    return undefined;
  }
}
