import type { Finding } from '../analysis/catalogue.js';
import type { PlanPart, RepairContext } from './part.js';

/** `remaining` holds the findings that the other parts of the plan do not mend. */
export const planCheckpoint: (context: RepairContext, remaining: readonly Finding[]) => Promise<PlanPart> = () =>
  Promise.resolve({ steps: [] });
