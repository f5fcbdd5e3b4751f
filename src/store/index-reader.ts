import fs from 'node:fs';
import { viewOf } from '../formats/bytes.js';
import {
  entryPosition,
  INDEX_ENTRY_SIZE,
  INDEX_SLOT_SIZE,
  readIndexEntry,
  slotPosition,
  type IndexEntryFields,
} from '../formats/key-index/layout.js';
import { onFile } from './errors.js';
import type { IndexFile } from './index-files.js';
import { openForReading } from './open-files.js';
import { readFully } from './read.js';

/** Reads single slots and entries of an index file. For thousands of scattered ones, `IndexImage`'s pages cost too much. */
export class IndexReader {
  private readonly fd: number;
  private readonly forEntry = new Uint8Array(INDEX_ENTRY_SIZE);
  private readonly forSlot = this.forEntry.subarray(0, INDEX_SLOT_SIZE);
  private readonly view = viewOf(this.forEntry);

  constructor(
    readonly file: IndexFile,
    private readonly slots: number,
  ) {
    this.fd = openForReading(file.path);
  }

  slotOf(keyHash: number): number {
    return (keyHash & 0x7fffffff) % this.slots;
  }

  /** The newest entry of a hash's slot; 0 for none. */
  headOf(keyHash: number): number {
    return this.read(this.forSlot, slotPosition(this.slotOf(keyHash))).getInt32(0);
  }

  /** One that the file has no room for reads as zeros. */
  entry(number: number): IndexEntryFields {
    return readIndexEntry(this.read(this.forEntry, entryPosition(this.slots, number)), 0);
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private read(target: Uint8Array, position: number): DataView {
    const filled = onFile(this.file.path, () => readFully(this.fd, target, position));
    if (filled < target.length) target.fill(0, filled);
    return this.view;
  }
}
