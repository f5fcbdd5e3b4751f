import { getInt64, viewOf } from '../../formats/bytes.js';
import { EXT_AT, EXT_HEADER_SIZE, extSizeAt } from '../../formats/ext-unit.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import { readInto } from '../read.js';
import { listSegments, type Segment } from '../segment-set.js';

const WINDOW_SIZE = 32 << 10;
/** Only an address that a real file could reach counts as one: its top 16 bits are these. */
const ADDRESS_MARK = 0x8000;

/** Follows the addresses in one queue's units into its `consumequeue_ext` folder. */
export class ExtReader {
  private segments: Segment[] | undefined;
  private readonly window = Buffer.allocUnsafe(WINDOW_SIZE);
  private readonly view = viewOf(this.window);
  private windowStart = 0;
  private windowEnd = 0;
  /** The end of the last ext unit that was found. */
  private reached = Infinity;
  bytesRead = 0;

  constructor(private readonly dir: string) {}

  /**
   * Replaces each address in consecutive units with the tags code that it leads to, and puts the store time in `times`.
   * An address that leads to no ext unit stays. The time of a unit without an ext unit is NaN.
   */
  resolve(units: Uint8Array, times?: Float64Array): void {
    const view = viewOf(units);
    times?.fill(NaN);
    for (let i = 0, code = 12; code < units.length; i++, code += QUEUE_UNIT_SIZE) {
      if (view.getUint16(code) !== ADDRESS_MARK) continue;
      const address = view.getUint16(code + 2) * 2 ** 32 + view.getUint32(code + 4);
      const size = this.isReachable(address) ? this.sizeAt(address) : 0;
      this.reached = size > 0 ? address + size : Infinity;
      if (size === 0) continue;
      const at = address - this.windowStart;
      view.setInt32(code, this.view.getInt32(at + EXT_AT.tagsCode));
      view.setInt32(code + 4, this.view.getInt32(at + EXT_AT.tagsCode + 4));
      if (times) times[i] = getInt64(this.view, at + EXT_AT.storeTimestamp);
    }
  }

  /**
   * A replay leaves ext units that nothing refers to. The broker finds the end of a file by stepping over them all, so
   * a bad one hides those behind it.
   */
  private isReachable(address: number): boolean {
    let at = this.reached;
    if (at >= address || this.segmentOf(at) !== this.segmentOf(address)) return true;
    for (let size = 1; size > 0 && at < address; at += size) size = this.sizeAt(at);
    return at === address;
  }

  /** The size of the sound ext unit at an address, whose header is then in the window. Else 0. */
  private sizeAt(address: number): number {
    if (address < this.windowStart || address + EXT_HEADER_SIZE > this.windowEnd) {
      const segment = this.segmentOf(address);
      const length = segment ? Math.min(WINDOW_SIZE, segment.start + segment.size - address) : 0;
      if (!segment || length < EXT_HEADER_SIZE) return 0;
      readInto(segment.path, this.window.subarray(0, length), address - segment.start);
      [this.windowStart, this.windowEnd] = [address, address + length];
      this.bytesRead += length;
    }
    return extSizeAt(this.view, address - this.windowStart);
  }

  /** Listed after the units were read, so that a live broker's newest file is among them. */
  private segmentOf(address: number): Segment | undefined {
    this.segments ??= listSegments([this.dir]).segments;
    return this.segments.findLast(({ start, size }) => start <= address && address < start + size);
  }
}
