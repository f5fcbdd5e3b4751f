import type { Finding } from '../analysis/catalogue.js';
import type { StoreLayout } from '../store/layout.js';
import { SAVE_AS_UTF8 } from './check-config.js';

/** No command writes to a store with RocksDB queues, so there a finding gives the manual step. */
export function* adviseByHand({ queueKind }: StoreLayout, findings: Iterable<Finding>): Generator<Finding> {
  const isRefused = queueKind !== 'files';
  for (const each of findings) {
    if (!isRefused || !each.command?.startsWith('mqstore ')) {
      yield each;
      continue;
    }
    const remedy = `mqstore does not repair this kind of store. Stop the broker, and keep a copy of what you change. ${stepFor(each)}`;
    const byHand = { ...each, remedy };
    delete byHand.command;
    yield byHand;
  }
}

function stepFor({ code, remedy }: Finding): string {
  if (remedy === SAVE_AS_UTF8) return remedy;
  switch (code) {
    case 'config-falls-back':
      return 'Copy the .bak over the file.';
    case 'config-backup-unreadable':
      return 'Copy the file over its .bak.';
    case 'config-misread':
      return 'Correct the file in an editor.';
    case 'config-wiped':
      return "Copy the .bak over the file if it still has the entries, or else a replica's file.";
    case 'config-unreadable':
    case 'config-missing':
      return "Copy a replica's file, or a backup, over the file and its .bak.";
    case 'segment-stray-file':
    case 'index-stray-file':
      return 'Move it out of the store.';
    default:
      return 'Restore the store from a replica, or a backup.';
  }
}
