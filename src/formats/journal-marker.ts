import { STATES, type RepairState } from './journal.js';

/**
 * An empty file at the top of the store, whose name says it all. Creating and renaming one takes no block, so it can
 * stand in for a journal's state on a full disk.
 */
export interface Marker {
  id: string;
  state: RepairState;
  /** Where the journal is, if not in the store. */
  backupDir?: string;
}

export function encodeMarker({ id, state, backupDir }: Marker): string {
  const escaped = backupDir?.replace(/[%/\\:]/g, encodeURIComponent);
  return `.mqstore-${id}.${state}${escaped === undefined ? '' : `@${escaped}`}`;
}

export function decodeMarker(name: string): Marker | undefined {
  const [, id, word, escaped] = /^\.mqstore-(\d+-[\w-]+)\.([a-z]+)(?:@(.+))?$/s.exec(name) ?? [];
  const state = STATES.find((each) => each === word);
  if (id === undefined || state === undefined) return undefined;
  const marker = { id, state, backupDir: escaped?.replace(/%(25|2F|5C|3A)/g, (code) => decodeURIComponent(code)) };
  return encodeMarker(marker) === name ? marker : undefined;
}
