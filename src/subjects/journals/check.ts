import type { DraftFinding } from '../../findings/finding.js';
import { encodeMarker } from '../../formats/journal-marker.js';
import { findUnfinished, JOURNAL_FILE, readRepairs, REPAIRS_DIR, startsAreBlocked } from '../../store/journals.js';
import { unnamedFolders } from '../../store/outside.js';
import { realPath } from '../../store/platform.js';
import { signSince } from '../../store/fingerprint.js';
import { commandFor } from '../../text/commands.js';
import type { CheckContext } from '../subject.js';
import { finding } from './findings.js';
import { say } from '../../formats/voice.js';

export const unreadableJournal = (message: string) => finding('repair-journal-unreadable', message);

export function* checkRepairs(context: CheckContext): Generator<DraftFinding> {
  const { layout, repairs } = context;
  const unfinished = findUnfinished(repairs);
  const isBlocked = startsAreBlocked(layout.root);
  if (!unfinished) {
    // Planners pass no repairs, as they deal with an interrupted one themselves. Its block is no fault of the store.
    if (isBlocked && !findUnfinished(readRepairs(layout.root, () => undefined)))
      yield finding('lock-is-a-folder', 'lock is a folder, expected a file.', { file: 'lock' });
    return;
  }
  const { id, journal, marker } = unfinished;
  const message = `${journal.state === 'undoing' ? 'The undo of repair' : 'Repair'} ${id} has not finished.`;
  // On a copy these are the original's folders. The command then refuses, and says what naming them would do.
  const isMoved = journal.store !== realPath(layout.root);
  const unnamed = isMoved ? [] : unnamedFolders(layout, { changes: journal.changes, repair: unfinished });
  const dirs = unnamed.flatMap((dir) => ['--log-dir', dir]);
  const place = {
    file: marker ? encodeMarker(marker) : `${REPAIRS_DIR}/${id}/${JOURNAL_FILE}`,
    // Any writing command finishes it, and `reset-offsets` would want its flags again.
    run: { command: journal.command === 'repair-delay' ? 'repair-delay' : 'repair', flags: dirs } as const,
  };
  if (!isBlocked && signSince(layout.root, unfinished)) {
    yield finding('repair-interrupted', `${message} A broker has run since.`, {
      ...place,
      severity: 'warning',
      consequence: say('It can no longer be finished or undone.', '它已无法完成，也无法撤销。'),
      remedy: say(
        'The next repair sets it aside, and works from the store as it is now.',
        '下一次修复会把它搁置，按存储的现状处理。',
      ),
    });
  } else {
    yield finding('repair-interrupted', message, {
      ...place,
      remedy: say(
        `Take it back with \`${commandFor(context, 'undo', ...dirs)}\`, or finish it.`,
        `用 \`${commandFor(context, 'undo', ...dirs)}\` 撤销它，或者完成它。`,
      ),
    });
  }
}
