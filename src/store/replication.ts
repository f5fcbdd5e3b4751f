// What a store tells of its broker's place in a group of replicas.

import { isControlled, readControllerFiles } from './controller-files.js';
import { lastEntryOf } from './dledger/state.js';
import type { StoreLayout } from './layout.js';

export type Role = 'master' | 'slave';

/** Where an election sets the role, any replica may lead after the next start, whatever the conf says. */
export function recordedRole(layout: StoreLayout): Role | undefined {
  const { settings, dledger } = layout;
  if (dledger || isControlled(layout)) return undefined;
  return settings.brokerRole && (settings.brokerRole === 'SLAVE' ? 'slave' : 'master');
}

/** In these modes a record gets its unit only once the replicas have confirmed it. */
export function awaitsReplicas(layout: StoreLayout): boolean {
  return isControlled(layout) || layout.settings.duplicationEnable === true;
}

/** The group picks its own master, and agrees on a record before it gets a unit. */
export function isElected(layout: StoreLayout): boolean {
  return layout.logKind.awaitsCommit || awaitsReplicas(layout);
}

/** How many nodes a DLedger group has, if the conf is known. */
export function groupSizeOf({ dledger, settings }: StoreLayout): number | undefined {
  return dledger && settings.dLegerPeers?.split(';').filter((each) => each.trim() !== '').length;
}

/** How far a replica has got, as an election would compare that: by the term or epoch of its log, and then by length. */
export function progressOf(layout: StoreLayout): [term: number, length: number] {
  const last = layout.dledger && lastEntryOf(layout);
  return last ? [last.term, last.index] : [readControllerFiles(layout)?.loaded?.epochs.at(-1)?.epoch ?? -Infinity, 0];
}
