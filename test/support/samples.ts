import path from 'node:path';
import { sample, unpack } from './fixtures.js';

/** The healthy samples whose log and queues are plain files. */
export const PLAIN_HEALTHY = [
  'healthy-4.5.2',
  'healthy-4.9.7',
  'healthy-5.3.3',
  'healthy-5.5.0',
  'ext-ipv6-4.9.7',
  'retention-4.9.7',
  'late-slave-4.9.7',
  'late-slave-4.9.7/slave',
  'two-paths-4.9.7',
  'features-5.3.3',
];

export const TROUBLED = [
  'stalled-4.5.2',
  'promoted-slave-4.5.2',
  'killed-4.9.7',
  'clamped-4.9.7',
  'hand-fixed-4.5.2',
  'blocked-4.9.7',
];

/** A copy of a sample, or of a folder in one, with the `options` that it cannot be read without. */
export function open(name) {
  const [archive, inner = '.'] = name.split('/');
  const { dir } = unpack(archive);
  const options = archive.startsWith('two-paths') ? { logDirs: [path.join(dir, 'disk2')] } : {};
  return { ...sample(path.join(dir, inner)), options };
}

/** The log file and position of a physical offset, in a sample with 64 KiB segments. */
export function inLog(copy, physicalOffset) {
  const position = physicalOffset % 65536;
  return [copy.file('commitlog', String(physicalOffset - position).padStart(20, '0')), position];
}

/** The file and position of a unit, in a sample with queue files of 100 units. */
export function inQueue(copy, topic, queueId, slot) {
  const position = (slot % 100) * 20;
  return [copy.file('consumequeue', topic, String(queueId), String(slot * 20 - position).padStart(20, '0')), position];
}

/** A report's errors and warnings, as `severity code`. */
export function faults({ findings }) {
  return findings.filter(({ severity }) => severity !== 'info').map(({ severity, code }) => `${severity} ${code}`);
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
