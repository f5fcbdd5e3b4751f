import { checkBrokerVersion } from '../../releases/spans.js';
import type { SurveyOptions } from '../../survey/survey.js';
import { badOption } from '../../formats/errors.js';
import { checkTimeSpan, type TimeSpan } from '../time-span.js';
import { option } from '../../formats/voice.js';

export interface TrafficOptions extends SurveyOptions, TimeSpan {
  /** Report on this consumer group alone. */
  group?: string;
}

export function checkOptions({ since, until, group, brokerVersion }: TrafficOptions): void {
  checkBrokerVersion(brokerVersion);
  checkTimeSpan({ since, until });
  if (group !== undefined && (typeof group !== 'string' || group === '')) {
    throw badOption(`${option('--group')} needs a consumer group's name.`);
  }
}
