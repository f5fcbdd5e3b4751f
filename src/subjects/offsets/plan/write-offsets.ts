import { encodeConsumerOffsets } from '../../../formats/config/drafts.js';
import type { ConsumerOffset, ConsumerOffsets } from '../../../formats/config/index.js';
import type { Edits } from '../../../plan/edits.js';
import type { PlanPart } from '../../../plan/part.js';
import { type StoreLayout } from '../../../store/layout.js';
import { QueueMessages } from '../../../store/queues/queue-messages.js';
import { isUserGroup } from '../../../survey/config/names.js';
import type { OffsetTable } from '../../../survey/config/tables.js';
import { PlannedQueue } from '../../../survey/queues/planned-queue.js';
import { HALF_TOPIC, OP_TOPIC, TRANSACTION_GROUP } from '../../../survey/transaction-records.js';
import {
  chooseSource,
  faultsOf,
  nextVersion,
  rewrite,
  SOURCE_NAMES,
  writeTable,
  type Source,
} from '../../config/plan/config-file.js';
import { withRemains } from '../../config/plan/remains.js';
import { reviveOffsets } from '../../pop/plan.js';
import { Backlog } from '../../transactions/backlog.js';
import {} from '../../transactions/queues.js';
import { byPosition, type OffsetMove } from './moves.js';

export function ownOffsets(layout: StoreLayout, table: OffsetTable): Source<ConsumerOffsets> | undefined {
  return withRemains(layout, table) ?? chooseSource(layout, table);
}

/** Lays the moves over what is left of the table, and repairs the file too. Returns the new table. */
export function writeOffsets(
  layout: StoreLayout,
  edits: Edits,
  table: OffsetTable,
  moves: readonly OffsetMove[],
  theirs: readonly ConsumerOffset[],
): { part: PlanPart; offsets: ConsumerOffset[] } {
  const source = ownOffsets(layout, table);
  const ours = source?.value.offsets ?? [];
  const isFaulty = faultsOf(table).length > 0;
  if (!isFaulty && moves.length === 0) return { part: { steps: [] }, offsets: ours };

  const isLost = ours.length === 0 || source?.kind === 'remains';
  const base = isLost ? [...ours, ...systemOffsets(layout, theirs)] : ours;
  const moved = moves.map(({ group, topic, queueId, to }) => ({ group, topic, queueId, offset: to }));
  const offsets = [...byPosition([...base, ...moved]).values()];
  const version = source?.value.dataVersion;
  const bytes = encodeConsumerOffsets(offsets, source?.bytes, version && nextVersion(version));

  const derives = isLost && base.some(({ group }) => group === TRANSACTION_GROUP);
  if (!isFaulty && !derives) {
    writeTable(edits, table.config, bytes);
    return { part: { steps: [] }, offsets };
  }
  const how = [
    source ? `Other offsets are those of ${SOURCE_NAMES[source.kind]}.` : 'Its old offsets are lost.',
    ...(derives ? [`${TRANSACTION_GROUP} resumes at the first open transaction.`] : []),
  ];
  return { part: rewrite(edits, table.config, bytes, how.join(' '), []), offsets };
}

/** What a new table must have for the broker's own groups. */
function systemOffsets(layout: StoreLayout, theirs: readonly ConsumerOffset[]): ConsumerOffset[] {
  const others = theirs.filter(({ group }) => !isUserGroup(group) && group !== TRANSACTION_GROUP);
  return [...deriveTransactionOffsets(layout), ...reviveOffsets(layout), ...others];
}

/** The offsets of the first open half message, and of the first op record that ends a later one. */
function deriveTransactionOffsets(layout: StoreLayout): ConsumerOffset[] {
  const backlog = new Backlog((topic) => new PlannedQueue(layout, topic, new QueueMessages(layout, topic, 0)), 0);
  const { halves, firstOpen } = backlog;
  if (halves.max === 0) return [];
  return [
    { topic: HALF_TOPIC, group: TRANSACTION_GROUP, queueId: 0, offset: BigInt(firstOpen) },
    { topic: OP_TOPIC, group: TRANSACTION_GROUP, queueId: 0, offset: BigInt(backlog.firstOpFor(firstOpen)) },
  ];
}
