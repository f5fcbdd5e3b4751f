// What a sample holds before it is damaged. None of it is read by mqstore: the records are as the broker's decoder gave
// them, and the queues and config are simple enough to read here.
import fs from 'node:fs';
import path from 'node:path';

export const SCHEDULE_TOPIC = 'SCHEDULE_TOPIC_XXXX';
export const TIMER_TOPIC = 'rmq_sys_wheel_timer';

const UNIT_SIZE = 20;

export const isSystemTopic = (topic) => topic === SCHEDULE_TOPIC || /^rmq_sys_/i.test(topic);
export const isParked = ({ topic }) => topic === SCHEDULE_TOPIC || topic === TIMER_TOPIC;

/** What a parked record has in common with its delivered copy, and with no other message. */
export function identityOf(record) {
  const { REAL_TOPIC, REAL_QID, UNIQ_KEY } = record.properties;
  const target = isParked(record) ? [REAL_TOPIC, REAL_QID] : [record.topic, record.queueId];
  return [...target, UNIQ_KEY, record.reconsumeTimes, record.bodyCRC].join(' ');
}

/** The plain queues that have a folder, each with its `name`, `topic` and `queueId`. */
export function listQueues(copy) {
  const names = (...parts) => {
    const folder = copy.file('consumequeue', ...parts);
    return fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(folder).sort() : [];
  };
  return names()
    .filter((topic) => !topic.startsWith('%LMQ%'))
    .flatMap((topic) =>
      names(topic)
        .filter((id) => /^\d+$/.test(id))
        .map((id) => ({ name: `${topic}/${id}`, topic, queueId: Number(id) })),
    );
}

/**
 * - `records`: the whole log
 * - `queues`: by name, each with its `end` and the `records` that it serves
 * - `topics`, `groups`, `offsets`: the tables of `config/`
 */
export function readTruth(copy) {
  const records = copy.records();
  const byOffset = new Map(records.map((record) => [record.commitLogOffset, record]));
  const queues = listQueues(copy).map((queue) => {
    const { end, offsets } = readUnits(copy.file('consumequeue', queue.name));
    return [queue.name, { ...queue, end, records: offsets.flatMap((offset) => byOffset.get(offset) ?? []) }];
  });
  return {
    records,
    queues: new Map(queues),
    topics: readTable(copy, 'topics.json', 'topicConfigTable'),
    groups: readTable(copy, 'subscriptionGroup.json', 'subscriptionGroupTable'),
    offsets: readTable(copy, 'consumerOffset.json', 'offsetTable'),
  };
}

function readUnits(folder) {
  const offsets = [];
  let end = 0;
  for (const name of fs.readdirSync(folder).sort()) {
    const bytes = fs.readFileSync(path.join(folder, name));
    for (let at = 0, size; at < bytes.length && (size = bytes.readInt32BE(at + 8)) > 0; at += UNIT_SIZE) {
      const isFiller = size === 0x7fffffff;
      if (!isFiller) offsets.push(Number(bytes.readBigInt64BE(at)));
      end = (Number(name) + at) / UNIT_SIZE + 1;
    }
  }
  return { end, offsets };
}

/** As a broker writes it, a file is JSON but for its bare integer keys. */
function readTable(copy, name, table) {
  const file = copy.file('config', name);
  if (!fs.existsSync(file)) return {};
  return JSON.parse(fs.readFileSync(file, 'utf8').replace(/([{,]\s*)(\d+):/g, '$1"$2":'))[table] ?? {};
}
