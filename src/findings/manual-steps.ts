// Manual steps that several findings share. Every replica of a group may be given the same one at the same time, so
// each must be safe when it is taken on all of them.

import path from 'node:path';
import type { Obstacle, Remedy } from './finding.js';

export const ASK_THE_GROUP =
  'Do not start this broker. Run `mqstore compare` with the stores of all replicas: it prints what to run on each, with --peer.';

export const EMPTY_IT =
  'The last resort is repair --empty, with each other replica as a --peer: the broker then copies all anew.';

export const RAISE_SIZE_LIMIT =
  'If it has outgrown maxMessageSize, raise that in the broker.conf of every replica, and keep it so.';

const SEND_SKIPPED_AGAIN =
  'Export them from one replica to a file, and send that to the running broker with `mqstore resend FILE --namesrv HOST:PORT`.';

/** A slave copies its master's tables within seconds of a start, also the empty ones. */
export const FROM_REPLICA =
  'Before the master starts, copy a sound file of that name from a replica or a backup over the file and its .bak.';

export const BACKUP_OR_REPLICA = `Copy the .bak over the file, if that still has the entries. Otherwise: ${FROM_REPLICA}`;

export const BEFORE_A_STEP = 'Work with the broker stopped, and keep a copy of what you change.';

/** For a finding that a repair puts right on other stores. */
export function byHand(step: string): Remedy {
  return { remedy: `mqstore cannot repair that on this store as it is. ${BEFORE_A_STEP} ${step}` };
}

/** No broker lists the store's top folder. The prefix keeps a file named `abort` from counting as one. */
export function moveStray(root: string, file: string): Remedy {
  const paths = [path.resolve(root, file), path.join(root, `stray-${file.replaceAll(/[/\\:]/g, '-')}`)];
  return { ...byHand('Move it out of its folder.'), shell: [['mv', '-i', ...paths]] };
}

/** Damage can hide a delivery, and the message would then be sent twice. */
export const EXPORT_SKIPPED = {
  instead: {
    remedy: SEND_SKIPPED_AGAIN,
    run: { command: 'dump', flags: ['--undelivered', '--fate', 'skipped', '--json'] },
  },
  needsLog: true,
} satisfies Partial<Obstacle>;

export const NAME_OTHER_FOLDER = 'If the files are in another folder, name it with --conf or --log-dir.';
