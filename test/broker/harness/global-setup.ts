import { rehearse } from './rehearse.js';
import { classPath, RELEASES } from './releases.js';
import { requireTools } from './tools.js';

/** Fills the cache before any test, so that workers do not race for it and no download counts against a timeout. */
export function setup() {
  requireTools();
  for (const release of RELEASES) {
    classPath(release);
    rehearse(release);
  }
}
