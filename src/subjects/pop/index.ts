import type { Subject } from '../subject.js';
import { checkPop, popEffects, popUnknowns } from './check.js';
import { FINDINGS } from './findings.js';

/** Its planner is called with that of the offsets, among which its cursors are saved. */
export const POP = {
  findings: FINDINGS,
  check: checkPop,
  effectsOfStart: popEffects,
  unknownsOfStart: popUnknowns,
} satisfies Subject;
