import type { TableName } from '../../formats/config/database-entries.js';
import type { ConfigQuirk } from '../../formats/config/index.js';
import type { DatabaseDamaged } from '../rocksdb/database.js';
import type { ConfigHome } from './home.js';

export interface Decoded {
  quirks: ConfigQuirk[];
}

/** A rejected copy, made into one that a broker reads. */
interface Rescued<T> {
  value: T;
  bytes: Uint8Array;
}

export type ConfigCopy<T> =
  | { state: 'absent' | 'empty' }
  | { state: 'rejected'; cause: string; position: number; transcoded?: Rescued<T>; salvaged?: Rescued<T> }
  | { state: 'read'; value: T };

/** What a copy holds, even if no broker reads it: in UTF-16, or cut short after its table. */
export function contentOf<T>(copy: ConfigCopy<T>): T | undefined {
  if (copy.state === 'rejected') return (copy.transcoded ?? copy.salvaged)?.value;
  return copy.state === 'read' ? copy.value : undefined;
}

/** A config file and the `.bak` that the broker falls back on. */
export interface ConfigFile<T extends Decoded = Decoded> {
  /** Relative to the store. */
  file: string;
  main: ConfigCopy<T>;
  backup: ConfigCopy<T>;
  /** What the broker would load, if either copy can be read. */
  loaded: T | undefined;
  /** Set for a table in RocksDB. Then `file` is the database's folder, and there is no `.bak`. */
  database?: InDatabase<T>;
  /** The other files and databases that hold this table, since a setting has moved it. */
  elsewhere?: ConfigFile<T>[];
  /** The broker has moved on to one of those, and left entries here. `loaded` has the entries of both. */
  isLeftBehind?: boolean;
}

export function isAbsent(config: ConfigFile | undefined): boolean {
  return config?.main.state === 'absent' && config.backup.state === 'absent';
}

export type Home = Exclude<ConfigHome, 'files'>;

/** What a table in RocksDB has that a file has not. */
export interface InDatabase<T extends Decoded> {
  home: Home;
  table: TableName;
  /** The JSON file that would hold the entries that can be read. */
  document: () => Uint8Array;
  /** The table may be whole in spite of it. If not, `remains` has the entries that are left, some of which may be old. */
  damage?: DatabaseDamaged;
  remains?: T;
  /** The file that it replaced, which a start may still import. */
  json?: ConfigFile<T>;
}
