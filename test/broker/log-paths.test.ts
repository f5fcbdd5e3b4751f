// What a broker does with a log file of zeros that has the name of one in another folder. The repair is a case.
import { expect } from 'vitest';
import { addTwin } from '../cases/log-paths.js';
import { open } from '../support/samples.js';
import { startBroker } from './harness/broker.js';
import { caseIf } from './support/matrix.js';
import { proofSettings } from './support/observe.js';

caseIf(false)('4.9.7 cuts its log at a twin among the files that it checks', async () => {
  const copy = open('two-paths-4.9.7');
  addTwin(copy, 3);
  const broker = await startBroker('4.9.7', copy, { clients: false, settings: proofSettings(copy) });
  expect(await broker.logEnd()).toBeLessThan(4 * 65536);
  expect(copy.records().at(-1).commitLogOffset).toBeGreaterThan(4 * 65536);
});
