import type { Subject } from '../subject.js';
import { checkQueueDatabase, unknownsOfDatabase } from './check.js';
import { FINDINGS } from './findings.js';
import { planQueueDatabase } from './plan.js';

export const QUEUE_DATABASE = {
  findings: FINDINGS,
  check: checkQueueDatabase,
  unknownsOfStart: unknownsOfDatabase,
  repair: { stage: 'queues', plan: planQueueDatabase },
} satisfies Subject;
