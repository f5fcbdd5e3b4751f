import { dataFault, hasLostTail } from '../../analysis/dledger/faults.js';
import { CATCH_UP, RESYNC } from '../../analysis/findings/dledger.js';
import type { Survey } from '../../analysis/survey.js';
import type { StoreLayout } from '../../store/layout.js';
import type { Edit } from '../executor/draft.js';
import { RefusalError } from '../refusal.js';

/**
 * The nodes of a group hold the same bytes, and nothing tells them if one has changed its own. So a repair works only
 * from data files that are sound from a physical offset on, and whose committed part is known.
 */
export function refuseUnsoundDLedger(survey: Survey, from: number): void {
  const { dledger, lastRecord = -1 } = survey;
  if (!dledger) return;
  const fault = dataFault(survey, from);
  if (fault !== undefined) {
    const elsewhere =
      survey.layout.log.segments.length === 0
        ? ' If they are in another folder, name it with --conf or --log-dir.'
        : '';
    throw new RefusalError('dledger-log-damaged', `Nothing is repaired while ${fault}.${elsewhere} ${RESYNC}`);
  }
  if (hasLostTail(survey)) {
    const message = `Nothing is repaired while the log lacks committed entries, from offset ${survey.log.end} on. ${CATCH_UP}`;
    throw new RefusalError('dledger-log-damaged', message);
  }
  if (dledger.checkpoint.state !== 'read' && lastRecord >= dledger.committedEnd) {
    const message = `DLedger's checkpoint is lost, so nothing shows whether the entries from offset ${dledger.committedEnd} on are committed. Move what is left of it away, start the group, stop this node once it has caught up, and run this again.`;
    throw new RefusalError('dledger-commit-unknown', message);
  }
}

/** For a plan that changes config files. */
export function noteOtherNodes({ dledger }: StoreLayout, edits: readonly Edit[]): string[] {
  const note =
    'A DLedger follower takes its cursors, offsets and config from its leader. Stop the whole group and repair each node, with --role master on the followers, or the old values come back.';
  return dledger && edits.some(({ path }) => path.startsWith('config/')) ? [note] : [];
}
