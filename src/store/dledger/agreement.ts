// Two logs that have an entry with the same index and term have the same entries before it. So have two that both call
// an entry committed.
import { probeDispatchedEnd } from '../dispatch.js';
import type { StoreLayout } from '../layout.js';
import { holdsSame } from '../peer.js';
import { listEntryIndex, UnitMatcher } from './entry-index.js';
import { endOfEntry, entriesIn, readDLedgerCheckpoint } from './state.js';

/** Where the entries end that a node knows to be committed, by its checkpoint or its units. */
export function committedEndOf(layout: StoreLayout): number {
  const checkpoint = layout.dledger && readDLedgerCheckpoint(layout.dledger);
  const saved = checkpoint?.state === 'read' ? endOfEntry(layout, checkpoint.committedIndex) : 0;
  return Math.max(saved < Infinity ? saved : 0, probeDispatchedEnd(layout));
}

/** The physical offset up to which a peer's entries are shown to be the ones that this node has, or had. */
export function agreedWith(layout: StoreLayout, peer: StoreLayout): number {
  if (!layout.dledger) return 0;
  const units = new UnitMatcher(listEntryIndex(layout.dledger));
  const limit = (layout.log.segments.at(-1)?.start ?? 0) + layout.logFileSize;
  let agreed = Math.min(committedEndOf(layout), committedEndOf(peer));
  for (const { start, end, index, view, at, isSound } of entriesIn(peer, agreed, Infinity)) {
    if (!isSound) continue;
    const bytes = new Uint8Array(view.buffer, view.byteOffset + at, end - start);
    if (units.matches(view, at, index) || holdsSame(layout, start, bytes)) agreed = end;
    else if (start >= limit) break;
  }
  return agreed;
}
