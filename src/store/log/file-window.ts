import { viewOf } from '../../formats/bytes.js';
import { MAX_HEADER_SIZE } from '../../formats/commit-log/layout.js';
import type { RecordFault, RecordView } from '../../formats/commit-log/record-view.js';
import { ifPresent, onFile } from '../errors.js';
import { openForReading, putBack } from '../open-files.js';
import { readFully } from '../read.js';
import { applyPatches, type Segment } from '../segment-set.js';

/** A range of one file in a reused buffer, moved along with large sequential reads. */
export class FileWindow {
  /** It holds the range from its first byte on. */
  bytes: Buffer;
  view: DataView;
  /** The file positions of the first byte held and of the one after the last. */
  start = 0;
  end = 0;
  /** How far it has tried to read in this file. */
  readUntil = 0;
  /** For a record that does not fit the usual buffer. */
  private large: Buffer | undefined;
  private segment: Segment | undefined;
  private fd: number | undefined;

  private reach = 0;

  /** After a jump it reads `firstReach` bytes, and then more each time that it moves on, until they fill `usual`. */
  constructor(
    private readonly usual: Buffer = Buffer.allocUnsafeSlow(1 << 20),
    private readonly onRead?: (bytes: number) => void,
    private readonly firstReach = usual.length,
  ) {
    this.bytes = usual;
    this.view = viewOf(usual);
  }

  open(segment: Segment): void {
    this.close();
    this.fd = segment.patches ? ifPresent(() => openForReading(segment.path)) : openForReading(segment.path);
    this.segment = segment;
  }

  isOn(segment: Segment): boolean {
    return this.segment === segment;
  }

  /** False if the file is gone. On a live store, retention may have removed it since it was listed. */
  tryOpen(segment: Segment): boolean {
    return ifPresent(() => (this.open(segment), true)) ?? false;
  }

  /** Checks the record that lies `headerSize` bytes into the entry at `position`. A sound one is then held whole. */
  check(record: RecordView, position: number, headerSize = 0): RecordFault | 'misplaced' | undefined {
    const { start, size } = this.segment!;
    const room = size - position - headerSize;
    let at = this.hold(position, headerSize + MAX_HEADER_SIZE) + headerSize;
    let fault = record.readHeader(this.view, at, room);
    if (fault === undefined && position + headerSize + record.totalSize > this.end) {
      at = this.hold(position, headerSize + record.totalSize) + headerSize;
      fault = record.readHeader(this.view, at, room);
    }
    fault ??= record.readRest();
    return fault ?? (record.physicalOffset === start + position + headerSize ? undefined : 'misplaced');
  }

  /** Brings `length` bytes at `position` into `bytes`, and returns their index there. Past the file they are zeros. */
  hold(position: number, length: number): number {
    if (position < this.start || position + length > this.end) this.load(position, length);
    return position - this.start;
  }

  /** Moves to an entry that is cut by the window's end. False if it is not, or if moving would hold no more of it. */
  moveOn(position: number, headerSize: number): boolean {
    if (position <= this.start || this.end >= this.segment!.size) return false;
    const at = position + headerSize;
    if (at + 4 <= this.end && at + Math.max(this.view.getInt32(at - this.start), MAX_HEADER_SIZE) <= this.end)
      return false;
    this.load(position, 0);
    return true;
  }

  private load(position: number, length: number): void {
    const { usual } = this;
    if (length > (this.large ?? usual).length) this.large = Buffer.allocUnsafeSlow(length);
    const bytes = length > usual.length ? this.large! : usual;
    if (bytes !== this.bytes) this.view = viewOf((this.bytes = bytes));
    const movesOn = position >= this.start && position < this.end + this.reach;
    this.reach = Math.min(usual.length, movesOn ? 4 * this.reach : this.firstReach);
    const target = new Uint8Array(bytes.buffer, bytes.byteOffset, Math.max(length, this.reach));
    const { path, patches } = this.segment!;
    const filled = this.fd === undefined ? 0 : onFile(path, () => readFully(this.fd!, target, position));
    this.onRead?.(filled);
    const held = patches ? target.length : Math.max(filled, length);
    if (filled < held) target.fill(0, filled, held);
    if (patches) applyPatches(patches, target, position);
    this.start = position;
    this.end = position + held;
    this.readUntil = Math.max(this.readUntil, position + target.length);
  }

  close(): void {
    if (this.fd !== undefined) putBack(this.segment!.path, this.fd);
    this.fd = this.segment = undefined;
    this.start = this.end = this.readUntil = this.reach = 0;
  }
}
