import fs from 'node:fs';
import { until } from '../harness/until.js';

/** Waits until `delayOffset.json` holds these cursors. A broker saves on a timer, and 4.5.2 not even when it stops. */
export function untilSaved(sample, cursors, name = 'delayOffset.json') {
  const entries = Object.entries(cursors).map(([level, cursor]) => new RegExp(`\\b${level}:${cursor}\\b`));
  return until(`${name} holds ${JSON.stringify(cursors)}`, () => {
    const text = readIfPresent(sample.file('config', name));
    return entries.every((entry) => entry.test(text));
  });
}

/** Waits for the save after that too, which brings the cursors to the `.bak`. */
export const untilBackedUp = (sample, cursors) => untilSaved(sample, cursors, 'delayOffset.json.bak');

/** The file is missing for a moment during each save. */
function readIfPresent(file) {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT') return '';
    throw error;
  }
}
