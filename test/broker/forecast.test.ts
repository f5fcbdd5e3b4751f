// The forecast for a store that nobody has repaired, against what a real broker then does to it.
import { unpack } from '../support/fixtures.js';
import { LAYOUT_START_CASES } from '../support/layout-start-cases.js';
import { addSettings, START_CASES } from '../support/start-cases.js';
import { expectAsForecast } from './support/forecast.js';
import { caseIf } from './support/matrix.js';

const CHOSEN = {
  '4.5.2': ['bad bytes early, a crash and no checkpoint', 'stalled', 'unreadable topics'],
  '4.9.7': ['bad bytes early, a clean stop', 'a hole in a queue', 'no cursors', 'no queues after a crash'],
  '5.5.0': [
    'bad bytes early, and no queues',
    'queues behind after a clean stop',
    'forceVerifyPropCRC',
    'a stray among the log files',
    'stalled',
  ],
};

for (const [release, chosen] of Object.entries(CHOSEN)) {
  for (const [name, { sample = `healthy-${release}`, damage, settings }] of Object.entries(START_CASES)) {
    caseIf(chosen.includes(name))(`${release} does as forecast: ${name}`, async () => {
      const copy = unpack(sample);
      const spoilt = damage?.(copy) ?? [];
      addSettings(copy, settings);
      await expectAsForecast(release, copy, { spoilt });
    });
  }
}

const CHOSEN_LAYOUTS = {
  '4.9.7': ['DLedger: a bad header in the second-last file'],
  '5.3.3': ['DLedger: a crash', 'RocksDB: no CURRENT of the offsets'],
  '5.5.0': ['RocksDB: unsaved units, and a short replay'],
};

for (const [name, { sample, releases, damage, settings, deleted }] of Object.entries(LAYOUT_START_CASES)) {
  for (const release of releases) {
    caseIf(CHOSEN_LAYOUTS[release]?.includes(name))(`${release} does as forecast with ${name}`, async () => {
      const copy = unpack(sample);
      const spoilt = damage?.(copy) ?? [];
      addSettings(copy, settings);
      await expectAsForecast(release, copy, { spoilt, deleted });
    });
  }
}
