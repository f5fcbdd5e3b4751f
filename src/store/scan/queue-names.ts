import { decodeText } from '../../formats/bytes.js';
import { startsWith } from '../../formats/commit-log/property-spans.js';

/** Numbers the queues that a range mentions, looking each up by the bytes of its topic, with no string per record. */
export class QueueNames {
  readonly topics: string[] = [];
  readonly queueIds: number[] = [];
  private readonly topicBytes: Uint8Array[] = [];
  private readonly hashes: number[] = [];
  /** Open addressing; a cell holds a queue's number + 1. */
  private cells = new Int32Array(1024);

  indexOf(bytes: Uint8Array, start: number, end: number, queueId: number): number {
    let hash = queueId;
    for (let at = start; at < end; at++) hash = Math.imul(hash, 0x01000193) ^ bytes[at]!;
    hash = Math.imul(hash, 0x9e3779b1) >>> 4;
    const { cells } = this;
    const mask = cells.length - 1;
    for (let cell = hash & mask; ; cell = (cell + 1) & mask) {
      const queue = cells[cell]! - 1;
      if (queue < 0) return this.add(new Uint8Array(bytes.subarray(start, end)), queueId, hash);
      if (this.hashes[queue] !== hash || this.queueIds[queue] !== queueId) continue;
      const topic = this.topicBytes[queue]!;
      if (topic.length === end - start && startsWith(bytes, start, topic)) return queue;
    }
  }

  private add(topic: Uint8Array, queueId: number, hash: number): number {
    const queue = this.topics.push(decodeText(topic)) - 1;
    this.queueIds.push(queueId);
    this.topicBytes.push(topic);
    this.hashes.push(hash);
    if (queue * 2 < this.cells.length) {
      this.place(queue);
    } else {
      this.cells = new Int32Array(this.cells.length * 4);
      for (let each = 0; each <= queue; each++) this.place(each);
    }
    return queue;
  }

  private place(queue: number): void {
    const mask = this.cells.length - 1;
    let cell = this.hashes[queue]! & mask;
    while (this.cells[cell] !== 0) cell = (cell + 1) & mask;
    this.cells[cell] = queue + 1;
  }
}
