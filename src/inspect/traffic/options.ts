import { checkBrokerVersion } from '../../analysis/releases.js';
import type { SurveyOptions } from '../../analysis/survey.js';
import { MqstoreError } from '../../formats/errors.js';

export interface TrafficOptions extends SurveyOptions {
  /** Count only the records stored from this time on, and up to this time. */
  since?: Date;
  until?: Date;
  /** Report on this consumer group alone. */
  group?: string;
}

export function checkOptions({ since, until, group, brokerVersion }: TrafficOptions): void {
  checkBrokerVersion(brokerVersion);
  for (const [name, time] of Object.entries({ since, until })) {
    if (time !== undefined && !(time instanceof Date && Number.isFinite(time.getTime()))) {
      throw new MqstoreError('bad-option', `"${name}" is not a valid Date.`);
    }
  }
  if (since && until && since > until) throw new MqstoreError('bad-option', '--since is later than --until.');
  if (group !== undefined && (typeof group !== 'string' || group === '')) {
    throw new MqstoreError('bad-option', "--group needs a consumer group's name.");
  }
}
