import { test } from 'vitest';
import { PROOF_RELEASES } from '../harness/releases.js';

export const RUNS_ALL = import.meta.env.MODE === 'all';

/** A case of the matrix. `test:broker` runs those that are `chosen` for CI, and `test:broker:all` runs every one. */
export const caseIf = (chosen) => test.runIf(chosen || RUNS_ALL);

/** The releases that judge a repair case. A sample is not given to a release older than the one that wrote it. */
export function releasesOf({ sample, releases, proof = true, refused, skip }) {
  if (!proof || refused || skip) return [];
  const writer = /\d\.\d\.\d/.exec(sample ?? '')?.[0] ?? '';
  return releases ?? PROOF_RELEASES.filter((release) => release >= writer);
}

const STALLED = { name: 'stalled-4.5.2', undelivered: 113, level: 4 };

/**
 * The samples that need a repair, each with a release to judge it. Every row is crossed with every fault.
 *
 * - `undelivered`: the parked messages that have no copy yet
 * - `level`: the one whose queue is harmed
 * - `chosen`: the faults that CI tries
 */
export const TROUBLED = [
  {
    ...STALLED,
    release: '4.5.2',
    chosen: [
      ...['cursors filled with NULs', 'cursors cut short', 'cursors deleted'],
      ...['queue deleted', 'queue cut short', 'queue zeroed from the middle on', 'queue overwritten in the middle'],
    ],
  },
  { ...STALLED, release: '4.9.7', chosen: ['cursors cut short', 'queue overwritten in the middle'] },
  { ...STALLED, release: '5.3.3', chosen: ['cursors deleted', 'queue cut short'] },
  { ...STALLED, release: '5.5.0', chosen: ['cursors filled with NULs', 'queue deleted'] },
  {
    name: 'promoted-slave-4.5.2',
    undelivered: 12,
    level: 1,
    release: '4.5.2',
    chosen: ['cursors deleted', 'queue deleted'],
  },
  {
    name: 'killed-4.9.7',
    undelivered: 5,
    level: 1,
    release: '4.9.7',
    chosen: ['cursors filled with NULs', 'queue zeroed from the middle on'],
  },
];
