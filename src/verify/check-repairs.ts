import path from 'node:path';
import { finding, type Finding } from '../analysis/catalogue.js';
import { findUnfinished, JOURNAL_FILE, REPAIRS_DIR, type StoredRepair } from '../store/journals.js';
import { isDirectory } from '../store/read.js';
import { signOfBroker } from '../store/witness.js';
import type { CheckContext } from './context.js';

export function* checkRepairs({ layout, command }: CheckContext, repairs: readonly StoredRepair[]): Generator<Finding> {
  const unfinished = findUnfinished(repairs);
  const isBlocked = isDirectory(path.join(layout.root, 'lock'));
  if (!unfinished) {
    if (isBlocked) yield finding('lock-is-a-folder', 'lock is a folder, expected a file.', { file: 'lock' });
    return;
  }
  const { id, journal } = unfinished;
  const message = `${journal.state === 'undoing' ? 'The undo of repair' : 'Repair'} ${id} has not finished.`;
  const place = { file: `${REPAIRS_DIR}/${id}/${JOURNAL_FILE}`, command: command('repair-delay') };
  if (!isBlocked && signOfBroker(layout.root, journal.witness)) {
    yield finding('repair-interrupted', `${message} A broker has run since.`, {
      ...place,
      severity: 'warning',
      consequence: 'It can no longer be finished or undone.',
      remedy: 'The next repair sets it aside, and works from the store as it is now.',
    });
  } else {
    yield finding('repair-interrupted', message, {
      ...place,
      remedy: `Take it back with \`${command('undo')}\`, or finish it.`,
    });
  }
}
