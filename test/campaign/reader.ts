// What a store gives its consumers, read straight from the bytes. Nothing here comes from mqstore.
import fs from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';

export const SCHEDULE = 'SCHEDULE_TOPIC_XXXX';
export const TIMERS = 'rmq_sys_wheel_timer';
const [HALVES, OPS] = ['RMQ_SYS_TRANS_HALF_TOPIC', 'RMQ_SYS_TRANS_OP_HALF_TOPIC'];
const PLACEHOLDER = 0x4c4f5354;

const names = (dir) => (fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(dir).sort() : []);
/** The large files of the samples are sparse, with all their data in this much. */
function head(file) {
  const bytes = Buffer.allocUnsafe(Math.min(fs.statSync(file).size, 1 << 18));
  const fd = fs.openSync(file, 'r');
  fs.readSync(fd, bytes);
  fs.closeSync(fd);
  return bytes;
}
const segments = (dir) =>
  names(dir)
    .filter((name) => /^\d{20}$/.test(name))
    .map((name) => ({ start: Number(name), file: path.join(dir, name), bytes: head(path.join(dir, name)) }));
const long = (bytes, at) => Number(bytes.readBigInt64BE(at));

/** Each field of a sound record, as its position and length. */
export function fieldsOf(bytes) {
  const sysFlag = bytes.readInt32BE(36);
  const fields = {};
  let at = 0;
  const add = (name, length) => ((fields[name] = [at, length]), (at += length));
  for (const name of ['size', 'magic', 'bodyCRC', 'queueId', 'flag']) add(name, 4);
  for (const name of ['queueOffset', 'physicalOffset']) add(name, 8);
  add('sysFlag', 4);
  add('bornTimestamp', 8);
  add('bornHost', sysFlag & 0x10 ? 20 : 8);
  add('storeTimestamp', 8);
  add('storeHost', sysFlag & 0x20 ? 20 : 8);
  add('reconsumeTimes', 4);
  add('preparedOffset', 8);
  const sized = (name, width) => {
    const length = bytes.readIntBE(at, width);
    if (length < 0) throw new RangeError(name);
    add(`${name}Length`, width);
    add(name, length);
  };
  sized('body', 4);
  sized('topic', bytes[7] === 0xab ? 2 : 1);
  sized('properties', 2);
  if (at !== bytes.length) throw new RangeError('size');
  return fields;
}

function decode(bytes, offset) {
  try {
    const fields = fieldsOf(bytes);
    const part = (name) => bytes.subarray(fields[name][0], fields[name][0] + fields[name][1]);
    const isFramed = bytes.readInt32BE(0) === bytes.length && /^daa320a[7b]$/.test(part('magic').toString('hex'));
    const bodyCRC = bytes.readInt32BE(8);
    if (!isFramed || (crc32(part('body')) & 0x7fffffff) !== bodyCRC) return undefined;
    if (bytes.readInt32BE(16) === PLACEHOLDER) return undefined;
    const items = part('properties').toString().split('\x02');
    const properties = Object.fromEntries(items.map((item) => item.split('\x01')));
    const [topic, body] = [part('topic').toString(), part('body')];
    return { offset, bytes, bodyCRC, topic, body, properties, retries: part('reconsumeTimes').readInt32BE() };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The table of the file, or else of its `.bak`. */
function readTable(store, name, table) {
  for (const end of ['', '.bak']) {
    try {
      const text = fs.readFileSync(path.join(store, 'config', name + end), 'utf8');
      // A broker takes control characters in a name, too.
      const found = JSON.parse(text.replace(/([{,]\s*)(\d+):/g, '$1"$2":').replace(/[^\P{Cc}\t\n\r]/gu, '?'))[table];
      if (found) return found;
    } catch {
      // The next copy may do.
    }
  }
  return undefined;
}

/** `units` has each unit that a start keeps, by queue offset. */
function readQueue(dir, unitSize) {
  const files = segments(dir);
  const units = new Map();
  let end = 0;
  for (const [i, { start, file, bytes }] of files.entries()) {
    for (let at = 0; at + unitSize <= bytes.length; at += unitSize) {
      const [offset, size] = [long(bytes, at), bytes.readInt32BE(at + 8)];
      if (offset < 0 || size <= 0) {
        if (i >= files.length - 3) return { units, end };
        continue;
      }
      const [first, count] =
        unitSize === 20 ? [(start + at) / 20, 1] : [long(bytes, at + 28), bytes.readInt16BE(at + 36)];
      if (size !== 0x7fffffff) units.set(first, { offset, size, file, at, unitSize });
      end = first + count;
    }
  }
  return { units, end };
}

export function readStore(store) {
  const dledger = names(store).find((name) => name.startsWith('dledger-'));
  const log = segments(path.join(store, dledger ? `${dledger}/data` : 'commitlog'));
  const fileOf = (offset) => log.findLast(({ start }) => start <= offset);
  const recordAt = (offset, size) => {
    const { start, bytes } = fileOf(offset) ?? {};
    return bytes && offset - start + size <= bytes.length
      ? decode(bytes.subarray(offset - start, offset - start + size), offset)
      : undefined;
  };
  const queues = new Map();
  for (const [folder, unitSize] of Object.entries({ consumequeue: 20, batchconsumequeue: 46 })) {
    for (const topic of names(path.join(store, folder))) {
      for (const id of names(path.join(store, folder, topic))) {
        const dir = path.join(store, folder, topic, id);
        const { units, end } = readQueue(dir, unitSize);
        const served = new Map();
        for (const [at, { offset, size }] of units) {
          const record = recordAt(offset, size);
          if (record) served.set(at, record);
        }
        if (end > 0) queues.set(`${topic}/${id}`, { topic, queueId: Number(id), dir, units, served, end });
      }
    }
  }
  const offsets = readTable(store, 'consumerOffset.json', 'offsetTable');
  const servedFrom = (name, from) =>
    [...(queues.get(name)?.served ?? [])].flatMap(([at, record]) => (at >= from ? { ...record, at } : []));

  const cursors = readTable(store, 'delayOffset.json', 'offsetTable');
  const toCome = [...queues.values()]
    .filter(({ topic }) => topic === SCHEDULE)
    .flatMap(({ queueId }) => servedFrom(`${SCHEDULE}/${queueId}`, cursors?.[queueId + 1] ?? 0));
  toCome.push(...timersToCome(store, recordAt, servedFrom));

  const cursorOf = (topic) => offsets?.[`${topic}@CID_RMQ_SYS_TRANS`]?.[0] ?? 0;
  const ended = new Set(servedFrom(`${OPS}/0`, cursorOf(OPS)).flatMap(({ body }) => body.toString().split(',')));
  const asked = servedFrom(`${HALVES}/0`, cursorOf(HALVES)).filter(({ at }) => !ended.has(`${at}`));

  const topics = readTable(store, 'topics.json', 'topicConfigTable');
  return { fileOf, queues, offsets, cursors, topics, toCome, asked };
}

/** Those in the timer log whose time has not been read, and those that the wheel has yet to take from their queue. */
function timersToCome(store, recordAt, servedFrom) {
  const file = path.join(store, 'config/timercheck');
  if (!fs.existsSync(file)) return [];
  const checkpoint = Buffer.concat([fs.readFileSync(file)], 32);
  const found = [];
  let last;
  for (const { bytes } of segments(path.join(store, 'timerlog'))) {
    for (let at = 0; at + 52 <= bytes.length && bytes.readInt32BE(at) === 52; at += 52) {
      last = recordAt(long(bytes, at + 28), bytes.readInt32BE(at + 36));
      if (last && long(bytes, at + 16) + bytes.readInt32BE(at + 24) >= long(checkpoint, 0)) found.push(last);
    }
  }
  const next = last ? long(last.bytes, 20) + 1 : long(checkpoint, 16);
  return [...found, ...servedFrom(`${TIMERS}/0`, Math.min(next, long(checkpoint, 24)))];
}
