import type { Subject } from '../subject.js';
import { checkController } from './check.js';
import { FINDINGS } from './findings.js';
import { planController } from './plan.js';
import { replicaEffects, unknownsOfReplica } from './start.js';

export const CONTROLLER = {
  findings: FINDINGS,
  check: checkController,
  effectsOfStart: replicaEffects,
  unknownsOfStart: unknownsOfReplica,
  repair: { stage: 'last', plan: planController },
} satisfies Subject;
