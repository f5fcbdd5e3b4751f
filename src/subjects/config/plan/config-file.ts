import fs from 'node:fs';
import path from 'node:path';
import type { Found } from '../../../findings/finding.js';
import { encodeTable, type TableDraft } from '../../../formats/config/drafts.js';
import type { DataVersion, SubscriptionGroups, Topics } from '../../../formats/config/index.js';
import type { Edits } from '../../../plan/edits.js';
import type { ConfigValueOrigin, PlanPart, RepairStep } from '../../../plan/part.js';
import { isAbsent, type ConfigFile, type Decoded } from '../../../store/config/config-file.js';
import type { StoreLayout } from '../../../store/layout.js';
import type { Table } from '../../../survey/config/tables.js';
import type { Survey } from '../../../survey/survey.js';
import { writeToDatabase } from './write-database.js';
import { say } from '../../../formats/voice.js';

export type ConfigStep = Extract<RepairStep, { kind: 'write-config' }> & { values: ConfigValueOrigin[] };

/** A copy of a file that holds its content. */
export interface Source<T> {
  kind: 'file' | 'backup' | 'peer' | 'remains';
  value: T;
  bytes: Uint8Array;
  /** The store that it comes from, if that is another. */
  peer?: StoreLayout;
}

export const SOURCE_NAMES = {
  file: 'the file itself',
  backup: 'its .bak',
  peer: "the peer's copy",
  remains: 'what is left of the database',
};

export function backupNote(file: string): string {
  return say(
    `The .bak of ${file} is one save old, and may lack the last change that was made.`,
    `${file} 的 .bak 是上一次保存的版本，可能缺少最后一次修改。`,
  );
}

/** The store's own better copy, or else the peer's. */
export function chooseSource<T extends Decoded>(
  layout: StoreLayout,
  { config, kept }: Table<T>,
  peer?: { layout: StoreLayout; table: Table<T> | undefined },
): Source<T> | undefined {
  if (kept) {
    const kind = kept.file === config.file ? 'file' : 'backup';
    return { kind, value: kept.value, bytes: bytesOf(layout, config, kept.file) };
  }
  return peerSource(peer);
}

export function peerSource<T extends Decoded>(peer?: {
  layout: StoreLayout;
  table: Table<T> | undefined;
}): Source<T> | undefined {
  if (!peer?.table?.kept) return undefined;
  const { value, file } = peer.table.kept;
  return { kind: 'peer', value, bytes: bytesOf(peer.layout, peer.table.config, file), peer: peer.layout };
}

/** For single entries that the file lacks. */
export function backupOf<T extends Decoded>(layout: StoreLayout, { config }: Table<T>): Source<T> | undefined {
  const { backup, file } = config;
  if (backup.state !== 'read') return undefined;
  return { kind: 'backup', value: backup.value, bytes: bytesOf(layout, config, `${file}.bak`) };
}

function bytesOf({ root }: StoreLayout, config: ConfigFile, file: string): Uint8Array {
  if (config.database) return config.database.document();
  const copy = file === config.file ? config.main : config.backup;
  const rescued = copy.state === 'rejected' ? (copy.transcoded ?? copy.salvaged) : undefined;
  return rescued?.bytes ?? fs.readFileSync(path.join(root, file));
}

/** The codes of what `verify` finds wrong with a file and its `.bak`. */
export function faultsOf({ config, wiped, missing }: Table<Decoded>): string[] {
  const { main, backup, loaded, database } = config;
  if (database?.damage) return ['config-database-damaged'];
  if (wiped !== undefined) return ['config-wiped'];
  if (missing !== undefined) return ['config-missing'];
  if (!loaded) return isAbsent(config) ? [] : ['config-unreadable'];
  const faults: string[] = loaded.quirks.length > 0 ? ['config-misread'] : [];
  if (main.state !== 'read') faults.push('config-falls-back');
  else if (backup.state === 'rejected') faults.push('config-backup-unreadable');
  return faults;
}

export function isFaultOf(name: string): (finding: Found) => boolean {
  return ({ code, file = '' }) =>
    code.startsWith('config-') && [file, path.dirname(file), file.replace(/\.bak$/, '')].includes(name);
}

/** Both files, since the broker falls back on the `.bak`. */
export function writeBoth(edits: Edits, file: string, bytes: Uint8Array): void {
  for (const name of [file, `${file}.bak`]) edits.write(name, () => bytes);
}

/** To its file and the `.bak`, or to its database. */
export function writeTable(edits: Edits, { file, database }: ConfigFile, bytes: Uint8Array): void {
  if (database) writeToDatabase(edits, file, database, bytes);
  else writeBoth(edits, file, bytes);
}

/** The part of a plan that does so. `how` completes the step's description. */
export function rewrite(
  edits: Edits,
  config: ConfigFile,
  bytes: Uint8Array,
  how: string,
  values: ConfigValueOrigin[],
): PlanPart {
  const { file, database } = config;
  writeTable(edits, config, bytes);
  const what = database ? `the ${database.table} in ${file} anew` : `${file} and its .bak`;
  const step: ConfigStep = { kind: 'write-config', file, description: `Write ${what}. ${how}`, values };
  return { steps: [step], fixes: isFaultOf(file) };
}

/** The topics or groups to write. A sound source that gains nothing is kept byte for byte, with its version. */
export function tableBytes<T extends Topics | SubscriptionGroups>(
  { log }: Survey,
  { config }: Table<T>,
  source: Source<T> | undefined,
  draft: TableDraft,
  isChanged: boolean,
  hasLostSave = false,
): Uint8Array {
  if (source && !isChanged && !hasLostSave && source.value.quirks.length === 0) return source.bytes;
  const old = source?.value.dataVersion ?? config.loaded?.dataVersion;
  return encodeTable(draft, nextVersion(hasLostSave ? nextVersion(old) : old, log.lastTimestamp));
}

/**
 * The version of a table that we have changed. Slaves and name servers take a table only if its version differs from
 * the one that they hold. Its time is the store's own, so that the same store always gives the same bytes.
 */
export function nextVersion(old: DataVersion | undefined, storeTime = 0): DataVersion {
  const time = [old?.timestamp ?? 0n, BigInt(Math.trunc(storeTime))].reduce((a, b) => (a > b ? a : b));
  const next = (value: bigint) => BigInt.asIntN(64, value + 1n);
  return { ...old, counter: next(old?.counter ?? 0n), timestamp: next(time) };
}
