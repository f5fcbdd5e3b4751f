import type { Subject } from '../subject.js';
import { checkDLedger, restateForDLedger } from './check.js';
import { FINDINGS } from './findings.js';
import { planDLedger } from './plan.js';
import { unknownsUnderDLedger } from './start.js';

export const DLEDGER = {
  findings: FINDINGS,
  check: checkDLedger,
  restate: restateForDLedger,
  unknownsOfStart: unknownsUnderDLedger,
  repair: { stage: 'last', plan: planDLedger },
} satisfies Subject;
