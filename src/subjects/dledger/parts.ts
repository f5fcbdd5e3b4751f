import path from 'node:path';
import type { ReplicaState } from '../../formats/digest/digest.js';
import type { StoreLayout } from '../../store/layout.js';
import type { Survey } from '../../survey/survey.js';

/** What belongs to the log besides its data files. `currterm` does not: a node must remember how it has voted. */
export function dledgerParts({ dledger }: StoreLayout): string[] {
  return dledger ? ['index', 'checkpoint', 'checkpoint.bak'].map((name) => path.join(dledger.dir, name)) : [];
}

export function raftStateOf({
  layout,
  dledger,
  log,
}: Survey): Pick<ReplicaState, 'id' | 'term' | 'committedEnd'> | undefined {
  if (!dledger) return undefined;
  return {
    id: layout.dledger!.selfId,
    term: dledger.entries.last?.lastTerm ?? null,
    committedEnd: dledger.committedEnd < Infinity ? dledger.committedEnd : log.end,
  };
}
