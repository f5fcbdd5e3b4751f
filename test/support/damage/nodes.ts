// Seeded harm to the nodes of a DLedger group or of a controller's pair, with files of 64 KiB.
import fs from 'node:fs';
import path from 'node:path';
import { overwrite } from './common.js';
import { int64 } from './key-index.js';
import { flip } from './records.js';

export const inOwn = (node, ...parts) =>
  node.file(
    fs.readdirSync(node.store).find((name) => /^dledger-/.test(name)),
    ...parts,
  );

const filesIn = (dir) =>
  fs.existsSync(dir)
    ? fs
        .readdirSync(dir)
        .sort()
        .map((name) => path.join(dir, name))
    : [];
const isPlain = (node) => fs.existsSync(node.file('brokerIdentity'));
const logOf = (node) => (isPlain(node) ? node.file('commitlog') : inOwn(node, 'data'));
/** The size of what stands before each record. */
const headOf = (node) => (isPlain(node) ? 0 : 48);
const dataFiles = (node) => filesIn(logOf(node));

/** The entries of an undamaged node, each with its `index`, its physical `offset` and its record's `bytes`. */
export function entriesOf(node) {
  const entries = [];
  for (const file of dataFiles(node)) {
    const [bytes, start] = [fs.readFileSync(file), Number(path.basename(file))];
    for (let at = 0; isPlain(node) && bytes.readUInt32BE(at + 4) === 0xdaa320a7; at += bytes.readInt32BE(at))
      entries.push({
        index: entries.length,
        offset: start + at,
        bytes: bytes.subarray(at, at + bytes.readInt32BE(at)),
      });
    for (let at = 0; at + 48 < bytes.length && bytes.readInt32BE(at) === 1; at += bytes.readInt32BE(at + 4)) {
      const index = Number(bytes.readBigInt64BE(at + 8));
      if (index !== (entries.at(-1)?.index ?? index - 1) + 1) return entries;
      entries.push({ index, offset: start + at, bytes: bytes.subarray(at + 48, at + bytes.readInt32BE(at + 4)) });
    }
  }
  return entries;
}

const placeOf = (node, offset) => [
  path.join(logOf(node), String(offset - (offset % 65536)).padStart(20, '0')),
  offset % 65536,
];

/** Whether a node has that entry's record, byte for byte. */
export function holds(node, { offset, bytes }) {
  const [file, at] = placeOf(node, offset + headOf(node));
  return (
    fs.existsSync(file) &&
    fs
      .readFileSync(file)
      .subarray(at, at + bytes.length)
      .equals(bytes)
  );
}

export const hasKey = ({ bytes }, key) => `${bytes.toString('latin1')}\x02`.includes(`KEYS\x01${key}\x02`);

const isThere = (file, at = 0) => at < (fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0);
const remove = (file) => fs.rmSync(file, { recursive: true, force: true });

function flipIn(node, offset) {
  const [file, at] = placeOf(node, offset);
  if (isThere(file, at)) flip(file, at, 0x10);
}

function fill(node, offset, length, byte) {
  const [file, at] = placeOf(node, offset);
  if (isThere(file, at)) overwrite(file, at, Buffer.alloc(Math.min(length, fs.statSync(file).size - at), byte));
}

function loseTail(node, { offset }) {
  for (const file of dataFiles(node)) if (Number(path.basename(file)) > offset) remove(file);
  fill(node, offset, 65536, 0);
}

/** As a power cut leaves a node that had flushed nothing since that entry. */
function forget(node, entry) {
  loseTail(node, entry);
  if (isPlain(node)) {
    overwrite(node.file('checkpoint'), 32, int64(entry.offset));
  } else {
    for (const file of filesIn(inOwn(node, 'index')))
      if (isThere(file, entry.index * 32)) overwrite(file, entry.index * 32, Buffer.alloc(1 << 15));
    fs.writeFileSync(inOwn(node, 'checkpoint'), `committedIndex=${entry.index - 1}\nendIndex=${entry.index - 1}\n`);
  }
  const queues = node.file('consumequeue');
  for (const name of fs.existsSync(queues)
    ? fs.readdirSync(queues, { recursive: true }).filter((each) => /\d{20}$/.test(each))
    : []) {
    const units = fs.readFileSync(path.join(queues, name));
    let at = 0;
    while (at < units.length && units.readBigInt64BE(at) < entry.offset) at += 20;
    if (at === 0) remove(path.join(queues, name));
    else fs.writeFileSync(path.join(queues, name), units.fill(0, at));
  }
  fs.writeFileSync(node.file('abort'), '');
}

/** Each takes a node, an entry near which to strike, and the generator. */
export const OF_LOG = {
  noise: (node, { offset }, random) => fill(node, offset + random.below(40), 100 + random.below(5000), 0x55),
  'zeroed pages': (node, { offset }, random) => fill(node, offset - (offset % 4096), 4096 * (1 + random.below(3)), 0),
  'a flipped header': (node, { offset }, random) =>
    flipIn(node, offset + random.pick(isPlain(node) ? [3, 7, 11] : [3, 7, 15, 23, 31, 47])),
  'a flipped frame': (node, { offset }, random) => flipIn(node, offset + headOf(node) + random.pick([3, 7, 35])),
  'a flipped body': (node, { offset }) => flipIn(node, offset + headOf(node) + 90),
  // Without its first file, a log looks as retention leaves it.
  'a lost file': (node, { offset }) => remove(placeOf(node, Math.max(65536, offset))[0]),
  'a short file': (node, { offset }) =>
    isThere(...placeOf(node, offset + 20)) && fs.truncateSync(...placeOf(node, offset + 20)),
  'a lost tail': loseTail,
  'a power cut': forget,
};

const OF_DLEDGER = {
  'no index': (node) => remove(inOwn(node, 'index')),
  'a bad index': (node, { index }) =>
    filesIn(inOwn(node, 'index')).forEach((file) => overwrite(file, index * 32, Buffer.alloc(300, 0x55))),
  'no checkpoint': (node) => remove(inOwn(node, 'checkpoint')),
  'a bad checkpoint': (node) => fs.writeFileSync(inOwn(node, 'checkpoint'), 'committedIndex=x\n'),
};

const OF_CONTROLLER = {
  'no epochs': (node) => ['', '.bak'].forEach((end) => remove(node.file(`epochFileCheckpoint${end}`))),
  'empty epochs': (node) => ['', '.bak'].forEach((end) => fs.writeFileSync(node.file(`epochFileCheckpoint${end}`), '')),
};

const OF_OTHERS = {
  'no queues': (node) => remove(node.file('consumequeue')),
  'a lost queue': (node) => remove(node.file('consumequeue', 'orders', '0')),
  'bad topics': (node) =>
    ['', '.bak'].forEach((end) => fs.writeFileSync(node.file(`config/topics.json${end}`), Buffer.alloc(100))),
};

/** Harms the log of so many nodes, and perhaps more of them. Half the time all are hit in one place. Returns the story. */
export function harmNodes(nodes, count, entries, random) {
  const pick = () => entries[10 + random.below(entries.length - 10)];
  const [common, first] = [random.chance(0.5) && pick(), random.below(nodes.length)];
  const others = { ...(isPlain(nodes[0]) ? OF_CONTROLLER : OF_DLEDGER), ...OF_OTHERS };
  return Array.from({ length: count }, (_, i) => (first + i) % nodes.length).flatMap((id) =>
    [OF_LOG, random.chance(0.4) && OF_LOG, random.chance(0.5) && others].filter(Boolean).map((harms, i) => {
      const [name, entry] = [random.pick(Object.keys(harms)), (i === 0 && common) || pick()];
      harms[name](nodes[id], entry, random);
      return `n${id}: ${name} at entry ${entry.index}`;
    }),
  );
}
