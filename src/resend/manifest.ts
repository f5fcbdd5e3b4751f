// What an export holds, from a pass over it that needs no cluster.

import { propertiesText } from '../formats/commit-log/properties.js';
import { MIN_RECORD_SIZE } from '../formats/commit-log/layout.js';
import type { ExportFile, RecordLine } from './export-file.js';
import type { ProgressFile } from './progress-file.js';
import type { LeftOutReason } from './report.js';
import type { Sieve } from './sieve.js';
import { partsOf, type Audience, type Message } from './unwrap.js';

/** Messages that take the same way. */
export interface Shipment {
  audiences: Audience[];
  isPop: boolean;
  /** The store that they come from has yet to deliver them. */
  isParked: boolean;
  /** The last of them. */
  record: RecordLine;
  messages: number;
  delayed: number;
  possiblyConsumed: number;
  bytes: number;
  oldest: number;
  newest: number;
  lastDue: number;
  /** The few largest. `overhead` is what a record has besides its body. */
  largest: { number: number; size: number; overhead: number }[];
}

export interface Manifest {
  shipments: Map<string, Shipment>;
  leftOut: Map<LeftOutReason, number>;
  sentBefore: number;
}

export const LARGEST_KEPT = 5;

const isParked = ({ fate }: RecordLine) => fate === 'pending' || fate === 'stuck';

export function shipmentKey({ audiences: [audience], isPop, record }: Message): string {
  return `${audience!.topic} ${audience!.group ?? ''} ${isPop} ${isParked(record)} ${record.storeHost}`;
}

export function tally<Key>(counts: Map<Key, number>, key: Key, more = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + more);
}

export async function readManifest(file: ExportFile, sieve: Sieve, progress: ProgressFile): Promise<Manifest> {
  const manifest: Manifest = { shipments: new Map(), leftOut: new Map(), sentBefore: 0 };
  const now = Date.now();
  for await (const lines of file.lines()) {
    for (const line of lines) {
      const message = sieve.sift(line);
      if (typeof message === 'string') tally(manifest.leftOut, message);
      else if (progress.has(message.number)) manifest.sentBefore += partsOf(message).length;
      else add(manifest.shipments, message, now);
    }
  }
  return sieve.restart() ? readManifest(file, sieve, progress) : manifest;
}

function add(shipments: Manifest['shipments'], message: Message, now: number): void {
  const { record, audiences, isPop, number, dueAt = 0 } = message;
  const key = shipmentKey(message);
  let shipment = shipments.get(key);
  if (!shipment) {
    const sums = { messages: 0, delayed: 0, possiblyConsumed: 0, bytes: 0, oldest: Infinity, newest: 0, lastDue: 0 };
    shipments.set(key, (shipment = { audiences, isPop, isParked: isParked(record), record, largest: [], ...sums }));
  }
  shipment.record = record;
  shipment.oldest = Math.min(shipment.oldest, record.storeTimestamp);
  shipment.newest = Math.max(shipment.newest, record.storeTimestamp);
  shipment.lastDue = Math.max(shipment.lastDue, dueAt);
  const isUnseen = record.fate !== undefined || message.isHalf || message.isDead;
  for (const { body, properties } of partsOf(message)) {
    shipment.messages++;
    shipment.bytes += body.length;
    if (dueAt > now) shipment.delayed++;
    if (!isUnseen) shipment.possiblyConsumed++;
    if (body.length <= (shipment.largest[LARGEST_KEPT - 1]?.size ?? -1)) continue;
    const overhead = MIN_RECORD_SIZE + audiences[0]!.topic.length + Buffer.byteLength(propertiesText(properties));
    const all = [...shipment.largest, { number, size: body.length, overhead }];
    shipment.largest = all.sort((a, b) => b.size - a.size).slice(0, LARGEST_KEPT);
  }
}
