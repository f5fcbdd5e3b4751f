import { badOption } from '../formats/errors.js';
import { option } from '../formats/voice.js';

/** Store times. Both ends are included. */
export interface TimeSpan {
  since?: Date;
  until?: Date;
}

export function checkTimeSpan({ since, until }: TimeSpan): void {
  for (const [name, time] of Object.entries({ since, until })) {
    if (time !== undefined && !(time instanceof Date && Number.isFinite(time.getTime()))) {
      throw badOption(`${name} must be a Date, and a valid one.`);
    }
  }
  if (since && until && since > until) {
    throw badOption(`${option('--since')} is later than ${option('--until')}, so nothing can match.`);
  }
}
