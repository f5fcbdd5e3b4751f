// A broker in controller mode, on the sample of that mode.
import fs from 'node:fs';
import { expect } from 'vitest';
import { run } from '../support/cli.js';
import { faults, open } from '../support/samples.js';
import { failedStart } from './harness/broker.js';
import { caseIf } from './support/matrix.js';

const RELEASE = '5.3.3';

caseIf(false)(`${RELEASE} does not start on an empty epoch file, whatever its .bak holds`, async () => {
  const copy = open('controller-5.3.3');
  fs.writeFileSync(copy.file('epochFileCheckpoint'), '');
  expect(faults((await run(['verify', copy.store, '--json'])).json)).toEqual(['error epoch-file-unreadable']);
  expect((await failedStart(RELEASE, copy)).output).toContain('NumberFormatException');
});
