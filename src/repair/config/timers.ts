import {
  deriveTimerPosition,
  isTimerPositionLost,
  readTimerCheckpoint,
  TIMER_CHECKPOINT_FILE as FILE,
} from '../../analysis/config/timer-position.js';
import { isComplete } from '../../analysis/log-faults.js';
import { count } from '../../analysis/wording.js';
import { encodeTimerCheckpoint } from '../../formats/config/timers.js';
import type { PlanPart, RepairContext } from '../part.js';
import { isFaultOf, type ConfigStep } from './config-file.js';

export function planTimerPosition({ survey, edits, wants }: RepairContext): PlanPart {
  if (!wants('config-wiped') || !isTimerPositionLost(survey) || !isComplete(survey)) return { steps: [] };
  const { checkpoint, delivered, repeated } = deriveTimerPosition(survey);
  const bytes = encodeTimerCheckpoint(checkpoint, readTimerCheckpoint(survey.layout));
  edits.write(FILE, () => bytes);
  const again =
    repeated > 0 ? ` The last slot was cut short, so ${count(repeated, 'timer')} of it will come again.` : '';
  const step: ConfigStep = {
    kind: 'write-config',
    file: FILE,
    description: `Write ${FILE}. Recovered from the log: the wheel's position, behind ${count(delivered, 'delivered timer')}.${again}`,
    values: [{ field: 'lastReadTimeMs', value: checkpoint.readTime, basis: 'recovered', source: 'log' }],
  };
  return { steps: [step], cost: { duplicated: repeated }, mends: isFaultOf(FILE) };
}
