import type { PlanPart, QueueRanges, RepairContext } from '../part.js';

/** Every config file but the delay cursors. */
export const planConfig: (context: RepairContext, ranges: QueueRanges) => Promise<PlanPart> = () =>
  Promise.resolve({ steps: [] });
