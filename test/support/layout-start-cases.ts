// As start-cases.ts, for DLedger, queues in RocksDB and controller mode. Each case names the releases that judge it.
import fs from 'node:fs';
import { overwrite } from './damage/common.js';
import { fileName } from './damage/log.js';
import { entryIndexFile, entryStart, HEADER, inDLedger, setCommitted, uncommit, writeData } from './dledger.js';
import { unitTable } from './queue-database.js';
import { inLog } from './samples.js';
import { crash, dropNewestUnits, remove, spoil } from './start-cases.js';

const FILE = 65536;
const BAD = [0xde, 0xad, 0xbe, 0xef];

/** The Raft index of the first entry of `orders` from a physical offset on. */
const entryFrom = (copy, from) =>
  copy.records().findIndex(({ commitLogOffset, topic }) => commitLogOffset >= from && topic === 'orders');

function spoilHeader(copy, from) {
  const { commitLogOffset } = copy.records().find((record) => record.commitLogOffset >= from);
  writeData(copy, commitLogOffset - HEADER + 24, BAD);
}

function spoilBody(copy, from) {
  const offset = entryStart(copy, entryFrom(copy, from)) + HEADER;
  writeData(copy, offset + 90, BAD);
  return [offset];
}

const dataFile = (copy, number) => inDLedger(copy, 'data', fileName(number * FILE));
const loseIndex = (copy) => fs.rmSync(entryIndexFile(copy));

const DLEDGER = {
  healthy: {},
  'a crash': { damage: crash },
  'a crash, and a checkpoint that lags': { damage: (copy) => (crash(copy), setCommitted(copy, 700)) },
  'a crash, and no checkpoint': { damage: (copy) => (crash(copy), fs.rmSync(inDLedger(copy, 'checkpoint'))) },
  'a crash, and a checkpoint that lags a little': {
    damage: (copy) => (crash(copy), setCommitted(copy, copy.records().length - 6)),
  },
  'a crash, and bad bytes late': { damage: (copy) => (crash(copy), spoilBody(copy, 5 * FILE + 2000)) },
  'a crash, and recheckReputOffsetFromCq': { damage: crash, settings: { recheckReputOffsetFromCq: true } },
  'entries that are not committed': { damage: (copy) => uncommit(copy, 20) },
  'a torn header': {
    damage(copy) {
      const { commitLogOffset, storeSize } = copy.records().at(-1);
      uncommit(copy, 2);
      writeData(copy, commitLogOffset - HEADER + 20, Buffer.alloc(storeSize + HEADER - 20));
      return [commitLogOffset];
    },
  },
  'bad bytes late': { damage: (copy) => spoilBody(copy, 4 * FILE + 2000) },
  'a bad header early': { damage: (copy) => spoilHeader(copy, 2000) },
  'a bad header early, and no index': { damage: (copy) => (spoilHeader(copy, 2000), loseIndex(copy)) },
  'a bad header in the third-last file': { damage: (copy) => spoilHeader(copy, 3 * FILE + 2000) },
  'a bad header in the second-last file': { damage: (copy) => spoilHeader(copy, 4 * FILE + 2000) },
  'a hole in the last file': {
    damage(copy) {
      const first = entryFrom(copy, 5 * FILE + 2000);
      writeData(copy, entryStart(copy, first), Buffer.alloc(entryStart(copy, first + 3) - entryStart(copy, first)));
      return [0, 1, 2].map((i) => entryStart(copy, first + i) + HEADER);
    },
  },
  'no index': { damage: loseIndex },
  'a short index file': { damage: (copy) => fs.truncateSync(entryIndexFile(copy), 4096) },
  'a short data file': { damage: (copy) => fs.truncateSync(dataFile(copy, 5), 60_000) },
  'an empty last data file': { damage: (copy) => fs.writeFileSync(dataFile(copy, 6), '') },
  'no second data file': { damage: (copy) => fs.rmSync(dataFile(copy, 1)) },
  'an unreadable checkpoint': { damage: (copy) => setCommitted(copy, 'x') },
  'no queues': { damage: (copy) => remove(copy, 'consumequeue') },
  'no queues, and no checkpoint': {
    damage: (copy) => (remove(copy, 'consumequeue'), fs.rmSync(inDLedger(copy, 'checkpoint'))),
  },
  'no queues after a crash': { damage: (copy) => (crash(copy), remove(copy, 'consumequeue')) },
  'queues behind': { damage: (copy) => dropNewestUnits(copy, 60) },
  'plain files first': { sample: 'became-dledger-4.9.7' },
  'plain files first, and no queues': {
    sample: 'became-dledger-4.9.7',
    damage: (copy) => remove(copy, 'consumequeue'),
  },
  'a short plain file': {
    sample: 'became-dledger-4.9.7',
    damage: (copy) => fs.truncateSync(inLog(copy, 0)[0], 60_000),
  },
};

const inDatabase = (copy, pattern) =>
  copy.file(
    'consumequeue',
    fs.readdirSync(copy.file('consumequeue')).find((name) => pattern.test(name)),
  );
const KILLED = { sample: 'rocksdb-killed-5.5.0', releases: ['5.5.0'], deleted: ['dropped', 'reborn'] };
const DOUBLE = { sample: 'double-write-5.3.3', releases: ['5.3.3', '5.4.0'] };

const ROCKSDB = {
  healthy: {},
  'a crash': { damage: crash },
  'bad bytes early, a crash': { damage: (copy) => (crash(copy), spoil(copy, 2000)) },
  'bad bytes late': { damage: (copy) => spoil(copy, 5 * FILE + 2000) },
  'no database': { damage: (copy) => remove(copy, 'consumequeue') },
  'no database after a crash': { damage: (copy) => (crash(copy), remove(copy, 'consumequeue')) },
  'no database after a crash, and bad bytes': {
    damage: (copy) => (crash(copy), remove(copy, 'consumequeue'), spoil(copy, 2 * FILE + 2000)),
  },
  'no table': { damage: (copy) => fs.rmSync(unitTable(copy)) },
  'a short table': { damage: (copy) => fs.truncateSync(unitTable(copy), 1000) },
  'no MANIFEST': { damage: (copy) => fs.rmSync(inDatabase(copy, /^MANIFEST/)) },
  'no CURRENT': { damage: (copy) => remove(copy, 'consumequeue', 'CURRENT') },
  'no CURRENT of the offsets': { damage: (copy) => remove(copy, 'config', 'consumerOffsets', 'CURRENT') },
  'no CURRENT of the topics or the queues': {
    damage: (copy) => ['config/topics', 'consumequeue'].forEach((folder) => remove(copy, folder, 'CURRENT')),
  },
  'no write-ahead log': { damage: (copy) => fs.rmSync(inDatabase(copy, /\.log$/)) },
  'a bad write-ahead log': { damage: (copy) => overwrite(inDatabase(copy, /\.log$/), 0, Buffer.alloc(64, 0xee)) },
  'unsaved units': KILLED,
  'unsaved units, and a short replay': { ...KILLED, settings: { commitLogRecoverMaxNum: 3 } },
  'unsaved units, and no abort': { ...KILLED, damage: (copy) => remove(copy, 'abort') },
  'double write': { ...DOUBLE, releases: ['5.3.3', '5.4.0', '5.5.0'] },
  'double write, a crash': { ...DOUBLE, damage: crash },
  'double write, and no table': { ...DOUBLE, damage: (copy) => fs.rmSync(unitTable(copy)) },
};

const cases = (layout, defaults, table) =>
  Object.entries(table).map(([name, details]) => [`${layout}: ${name}`, { ...defaults, ...details }]);

export const LAYOUT_START_CASES = Object.fromEntries([
  ...cases('DLedger', { sample: 'dledger-4.9.7', releases: ['4.9.7', '5.3.3', '5.5.0'] }, DLEDGER),
  ...cases('RocksDB', { sample: 'rocksdb-5.3.3', releases: ['5.3.3', '5.5.0'] }, ROCKSDB),
]);
