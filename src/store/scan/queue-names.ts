import { BytePattern } from '../../formats/byte-pattern.js';
import { decodeText } from '../../formats/bytes.js';

/** The cells of an entry in the table. `queue` is its number + 1, and 0 in a free entry. */
const ENTRY = { hash: 0, queueId: 1, topic: 2, queue: 3, width: 4 } as const;

/** Numbers the queues that a range mentions, looking each up by the bytes of its topic, with no string per record. */
export class QueueNames {
  /** By the queue's number. */
  readonly topics: string[] = [];
  readonly queueIds: number[] = [];
  private readonly patterns: BytePattern[] = [];
  private readonly patternByTopic = new Map<string, number>();
  private entries = new Int32Array(1024 * ENTRY.width);

  indexOf(view: DataView, start: number, end: number, queueId: number): number {
    let hash = queueId;
    let at = start;
    for (; at + 4 < end; at += 4) hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x85ebca6b);
    if (end - start >= 4) hash ^= Math.imul(view.getInt32(end - 4, true), 0xc2b2ae35);
    else for (; at < end; at++) hash = Math.imul(hash, 257) ^ view.getUint8(at);
    hash = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> 4;

    const { entries } = this;
    const mask = entries.length - ENTRY.width;
    for (let entry = (hash >>> 4) & mask; entries[entry + ENTRY.queue] !== 0; entry = (entry + ENTRY.width) & mask) {
      if (entries[entry + ENTRY.hash] !== hash || entries[entry + ENTRY.queueId] !== queueId) continue;
      const pattern = this.patterns[entries[entry + ENTRY.topic]!]!;
      if (pattern.length === end - start && pattern.isAt(view, start)) return entries[entry + ENTRY.queue]! - 1;
    }
    return this.add(new Uint8Array(view.buffer, view.byteOffset + start, end - start), queueId, hash);
  }

  private add(bytes: Uint8Array, queueId: number, hash: number): number {
    // The queues of a topic share one pattern, which then stays in the processor's cache.
    const key = Buffer.from(bytes).toString('latin1');
    if (!this.patternByTopic.has(key))
      this.patternByTopic.set(key, this.patterns.push(new BytePattern(bytes.slice())) - 1);
    const queue = this.topics.push(decodeText(bytes)) - 1;
    this.queueIds.push(queueId);
    const old = this.entries;
    if (queue * 2 * ENTRY.width >= old.length) {
      this.entries = new Int32Array(old.length * 4);
      for (let entry = 0; entry < old.length; entry += ENTRY.width) {
        if (old[entry + ENTRY.queue] !== 0) this.place(old.subarray(entry, entry + ENTRY.width));
      }
    }
    this.place([hash, queueId, this.patternByTopic.get(key)!, queue + 1]);
    return queue;
  }

  private place(cells: ArrayLike<number>): void {
    const mask = this.entries.length - ENTRY.width;
    let entry = (cells[ENTRY.hash]! >>> 4) & mask;
    while (this.entries[entry + ENTRY.queue] !== 0) entry = (entry + ENTRY.width) & mask;
    this.entries.set(cells, entry);
  }
}
