import fs from 'node:fs';
import * as formats from '../../src/formats/index.js';
import { open } from './samples.js';

/** For each decoder: a sample, the folder or file there, the size of a unit, and what `dump` calls it. */
export const FURTHER = {
  decodeIndexHeader: ['healthy-5.3.3', 'index', 40],
  decodeIndexEntry: ['healthy-5.3.3', 'index', 20, 'index-entry'],
  decodeTimerUnit: ['healthy-5.3.3', 'timerlog', 52, 'timer-unit'],
  decodeTimerSlot: ['healthy-5.3.3', 'timerwheel', 32, 'timer-slot'],
  decodeTimerCheckpoint: ['healthy-5.3.3', 'config/timercheck', 32, 'timer-checkpoint'],
  decodeDLedgerEntry: ['dledger-4.9.7', 'dledger-n0/data', 48, 'record'],
  decodeDLedgerUnit: ['dledger-4.9.7', 'dledger-n0/index', 32, 'dledger-unit'],
  decodeBatchUnit: ['batch-5.3.3', 'batchconsumequeue', 46, 'batch-unit'],
  decodeExtUnit: ['bitmaps-4.9.7', 'consumequeue_ext', 20, 'ext-unit'],
  decodeEpochFile: ['controller-5.3.3', 'epochFileCheckpoint', 4, 'epoch'],
};

export function fileFor(name) {
  const [sample, place, size, kind] = FURTHER[name];
  const root = open(sample).file(place);
  const files = fs.statSync(root).isFile()
    ? [root]
    : fs
        .readdirSync(root, { recursive: true })
        .sort()
        .map((each) => `${root}/${each}`);
  return { decode: formats[name], file: files.find((each) => fs.statSync(each).isFile()), size, kind };
}
