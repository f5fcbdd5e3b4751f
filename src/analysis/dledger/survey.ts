import { listEntryIndex, type EntryIndex } from '../../store/dledger/entry-index.js';
import { endOfEntry, readDLedgerCheckpoint, type DLedgerCheckpoint } from '../../store/dledger/state.js';
import type { StoreLayout } from '../../store/layout.js';
import type { SegmentSet } from '../../store/segment-set.js';
import { EntryChain } from './entry-chain.js';

export interface DLedgerSurvey {
  checkpoint: DLedgerCheckpoint;
  /** Entries from this physical offset on are not known to be committed. They need no units, and must not get any. */
  committedEnd: number;
  index: EntryIndex & SegmentSet;
  /** The scan fills it. */
  entries: EntryChain;
}

/** Only committed entries get units, so the queues show how far the log is committed where the checkpoint lags. */
export function surveyDLedger(layout: StoreLayout, dispatchedEnd: number): DLedgerSurvey | undefined {
  if (!layout.dledger) return undefined;
  const checkpoint = readDLedgerCheckpoint(layout.dledger);
  const saved = endOfEntry(layout, checkpoint.state === 'read' ? checkpoint.committedIndex : -1);
  const index = listEntryIndex(layout.dledger);
  return { checkpoint, committedEnd: Math.max(saved, dispatchedEnd), index, entries: new EntryChain(index.fileSize) };
}
