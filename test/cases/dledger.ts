import fs from 'node:fs';
import { expect } from 'vitest';
import { overwrite, queueFaults, setCursors } from '../support/damage/common.js';
import { loseBoth, setOffset, TOPICS } from '../support/damage/config.js';
import { crash, zeroSlots } from '../support/damage/key-index.js';
import { fileName } from '../support/damage/log.js';
import {
  entryIndexFile,
  entryStart,
  groupOf,
  HEADER,
  inDLedger,
  splitEntryIndex,
  uncommit,
  UNIT,
  writeData,
} from '../support/dledger.js';

const SAMPLE = { sample: 'dledger-4.9.7' };
const MIXED = { sample: 'became-dledger-4.9.7' };
const CONF = (copy) => ['--conf', copy.conf];
const remove = (file) => fs.rmSync(file, { recursive: true });
const stall = (copy) => setCursors(copy, { 1: 25_477_423, 2: 31, 18: 33_284_118 });

const inTheLastFile = (copy) =>
  copy
    .records()
    .filter(({ topic }) => topic === 'orders')
    .at(-20);

function firstUnits(copy, count) {
  const bytes = Buffer.alloc(count * UNIT);
  const fd = fs.openSync(entryIndexFile(copy));
  fs.readSync(fd, bytes);
  fs.closeSync(fd);
  return bytes;
}

/** What the broker had written, for the cases that compare the rebuilt index with it. */
let ownUnits;

export const DLEDGER_CASES = {
  'dledger-stalled': { ...SAMPLE, damage: stall, command: 'repair-delay' },
  'dledger-stalled-with-uncommitted-entries': {
    ...MIXED,
    damage(copy) {
      uncommit(copy, 3);
      queueFaults.deleted(copy, 1);
      setCursors(copy, { 1: 25_477_423 });
    },
    command: 'repair-delay',
    flags: CONF,
  },
  'dledger-queues-all-gone': { ...MIXED, damage: (copy) => remove(copy.file('consumequeue')), flags: CONF },
  'dledger-index-zeroed-and-more': {
    ...SAMPLE,
    damage(copy) {
      ownUnits = firstUnits(copy, 826);
      overwrite(entryIndexFile(copy), 20 * UNIT, Buffer.alloc(40 * UNIT));
      fs.writeFileSync(inDLedger(copy, 'data', 'notes.txt'), 'stray');
      remove(copy.file('consumequeue', 'orders', '2'));
      remove(copy.file('checkpoint'));
      zeroSlots(copy);
      loseBoth(copy, TOPICS);
    },
    // A start does not look at units this old.
    proves: ({ copy }) => expect(firstUnits(copy, 826).equals(ownUnits)).toBe(true),
  },
  'dledger-index-cut-short': {
    ...SAMPLE,
    damage: (copy) => fs.truncateSync(entryIndexFile(copy), 4096),
    blocksStart: true,
  },
  'dledger-index-lacks-a-file': {
    ...SAMPLE,
    damage(copy) {
      splitEntryIndex(copy);
      remove(entryIndexFile(copy, 512 * UNIT));
      overwrite(entryIndexFile(copy), 5 * UNIT, 'harm');
    },
    proof: false,
  },
  'dledger-offsets-reset': {
    ...SAMPLE,
    damage: (copy) => setOffset(copy, 'orders@billing', 1, 100),
    command: 'reset-offsets',
    flags: ['--group', 'billing', '--topic', 'orders', '--queue', '1', '--to-offset', '50'],
    offsets: { 'orders@billing': { 1: 50 } },
    releases: ['4.9.7'],
  },
  'dledger-entry-damaged': {
    ...SAMPLE,
    damage(copy) {
      writeData(copy, entryStart(copy, 700), 'harm');
      stall(copy);
    },
  },
  'dledger-file-from-a-peer': {
    ...SAMPLE,
    damage(copy) {
      copy.peer = groupOf(copy)[1].store;
      remove(inDLedger(copy, 'data', fileName(131072)));
    },
    flags: (copy) => [...CONF(copy), '--peer', copy.peer],
    blocksStart: true,
  },
  'dledger-hole-with-no-copy': {
    ...SAMPLE,
    damage: (copy) => writeData(copy, inTheLastFile(copy).commitLogOffset - HEADER, Buffer.alloc(200, 0x55)),
    flags: (copy) => [...CONF(copy), '--accept-loss'],
    lost: (copy) => [inTheLastFile(copy)],
  },
  'dledger-crashed-before-an-upgrade': {
    ...SAMPLE,
    damage: crash,
    flags: (copy) => [...CONF(copy), '--broker-version', '5.5.0'],
    releases: ['5.5.0'],
  },
  'dledger-skipped': {
    ...SAMPLE,
    // With another born time, this copy is no longer that of its parked record.
    damage(copy) {
      const { commitLogOffset } = copy.records().findLast(({ properties }) => properties.KEYS === 'l1-50');
      writeData(copy, commitLogOffset + 44, 'harm');
    },
    command: 'repair-delay',
    flags: ['--recover-skipped'],
    refused: true,
  },
};
