import type { PlanPart, RepairContext } from '../part.js';

export const planIndex: (context: RepairContext) => Promise<PlanPart> = () => Promise.resolve({ steps: [] });
