// Topics, groups and consumer offsets from RocksDB, in the shape of the files that they replace.

import path from 'node:path';
import { decodeText } from '../../formats/bytes.js';
import {
  decodeNamed,
  V1_ENTRIES,
  V1_VERSION_KEY,
  V2_ENTRIES,
  v2Keys,
  type EntryForm,
  type TableName,
} from '../../formats/config/database-entries.js';
import { encodeConsumerOffsets } from '../../formats/config/drafts.js';
import { formatValue } from '../../formats/config/format.js';
import type { ConsumerOffsets, DataVersion, SubscriptionGroups, Topics } from '../../formats/config/index.js';
import { GROUPS_FORMAT, readGroup } from '../../formats/config/subscription-groups.js';
import { defaultTopic, readTopic, TOPICS_FORMAT } from '../../formats/config/topics.js';
import { FormatError } from '../../formats/errors.js';
import type { StoreLayout } from '../layout.js';
import {
  DatabaseDamaged,
  DatabaseUnsupported,
  holdsDatabase,
  openDatabase,
  openRemains,
  type Database,
} from '../rocksdb/database.js';
import type { Entry } from '../rocksdb/family.js';
import type { PlannedFiles } from '../rocksdb/files.js';
import { Remains } from '../rocksdb/remains.js';
import type { ConfigFile, Decoded, Home } from './config-file.js';
import { DATABASES } from './home.js';

const SINGLE_FAMILIES = { topics: 'topic', groups: 'subscriptionGroup', offsets: 'consumerOffset' };
const NEVER_CHANGED: DataVersion = { counter: 0n, timestamp: 0n };

/** The broker makes a family only when it first writes to it. */
export function familiesOf(home: Home, table: TableName): { entries: string; versions: string } {
  const name = SINGLE_FAMILIES[table];
  if (home === 'single') return { entries: name, versions: `${name}Version` };
  return { entries: 'default', versions: home === 'v2' ? 'default' : 'kvDataVersion' };
}

/** Each method throws `DatabaseUnsupported` for what it cannot read. Damage is part of the result. */
export class ConfigDatabases {
  private readonly opened = new Map<string, { database: Database; damage?: DatabaseDamaged }>();
  private readonly form: EntryForm;

  constructor(
    private readonly layout: StoreLayout,
    private readonly home: Home,
    private readonly planned?: PlannedFiles,
  ) {
    this.form = home === 'v2' ? V2_ENTRIES : V1_ENTRIES;
  }

  topics(): ConfigFile<Topics> {
    return this.read('topics', (entries, isWhole) => {
      const saved = entries.map(({ key, value }) => decodeNamed(readTopic, this.form.named(key, value)));
      return { topics: new Map([...(this.home === 'v2' && isWhole ? topicsOfQueues(this.layout) : []), ...saved]) };
    });
  }

  groups(): ConfigFile<SubscriptionGroups> {
    return this.read('groups', (entries) => ({
      groups: new Map(entries.map(({ key, value }) => decodeNamed(readGroup, this.form.named(key, value)))),
    }));
  }

  offsets(): ConfigFile<ConsumerOffsets> {
    return this.read('offsets', (entries) => ({ offsets: this.offsetsIn(entries) }));
  }

  close(): void {
    for (const { database } of this.opened.values()) database.close();
    this.opened.clear();
  }

  private offsetsIn(entries: readonly Entry[]): ConsumerOffsets['offsets'] {
    return entries.flatMap(({ key, value }) => this.form.offsets(key, value));
  }

  private read<T>(table: TableName, decode: (entries: Entry[], isWhole: boolean) => T): ConfigFile<T & Decoded> {
    const { home } = this;
    const file = home === 'separate' ? DATABASES.separate[table] : DATABASES[home];
    const dir = path.join(this.layout.root, file);
    const absent = { state: 'absent' } as const;
    const database = { home, table, document: () => this.documentOf(dir, table) };
    const config = { file, main: absent, backup: absent, loaded: undefined, database };
    if (!holdsDatabase(dir, this.planned)) return config;
    try {
      const { entries, dataVersion, damage, isWhole } = this.contentOf(dir, table);
      const value = { ...decode(entries, isWhole), dataVersion, quirks: [] };
      if (isWhole)
        return { ...config, main: { state: 'read', value }, loaded: value, database: { ...database, damage } };
      const main = { state: 'rejected', cause: damage!.message, position: 0 } as const;
      return { ...config, main, database: { ...database, damage, remains: value } };
    } catch (error) {
      throw error instanceof FormatError ? new DatabaseUnsupported('an entry of an unknown form').in(dir) : error;
    }
  }

  private documentOf(dir: string, table: TableName): Uint8Array {
    const { entries, dataVersion } = this.contentOf(dir, table);
    this.close();
    if (table === 'offsets') return encodeConsumerOffsets(this.offsetsIn(entries), undefined, dataVersion);
    const fields = entries.map(({ key, value }) => {
      const [name, json] = this.form.named(key, value);
      return `${JSON.stringify(name)}:${decodeText(json)}`;
    });
    const version = formatValue(new Map(Object.entries(dataVersion)), 0, false);
    const { tableName } = table === 'topics' ? TOPICS_FORMAT : GROUPS_FORMAT;
    return Buffer.from(`{"dataVersion":${version},"${tableName}":{${fields.join()}}}`);
  }

  /** At the first damage, it goes on with what remains of the database. */
  private contentOf(dir: string, table: TableName) {
    const { opened, planned } = this;
    try {
      if (!opened.has(dir)) {
        const database = openDatabase(dir, { planned });
        opened.set(dir, { database });
        database.openTables();
        database.checkManifest();
      }
      return this.contentIn(opened.get(dir)!, table);
    } catch (damage) {
      if (!(damage instanceof DatabaseDamaged)) throw damage;
      opened.get(dir)?.database.close();
      opened.set(dir, { database: openRemains(dir, { planned }), damage });
      return this.contentIn(opened.get(dir)!, table);
    }
  }

  private contentIn({ database, damage }: { database: Database; damage?: DatabaseDamaged }, table: TableName) {
    const { home, layout } = this;
    const families = familiesOf(home, table);
    const range = home === 'v2' ? v2Keys(table) : undefined;
    const entries = [...(database.family(families.entries)?.entries(range?.from, range?.until) ?? [])];
    const saved = database.family(families.versions)?.get(range?.version ?? Buffer.from(V1_VERSION_KEY));
    const lostUpTo = database instanceof Remains ? database.lostUpTo(families.entries) : -1;
    // Each save of the offsets writes all of them, so a later one makes up for what is lost.
    const savesAll =
      table === 'offsets' &&
      home !== 'v2' &&
      layout.conf?.properties.get('persistConsumerOffsetIncrementally')?.trim() !== 'true';
    const isWhole =
      lostUpTo < 0 || (savesAll && entries.length > 0 && entries.every(({ sequence }) => sequence > lostUpTo));
    return { entries, dataVersion: saved ? this.form.version(saved) : NEVER_CHANGED, damage, isWhole };
  }
}

/** v2 saves only what an operator creates. The topics that the broker made on first use show in their queues alone. */
function topicsOfQueues({ queues }: StoreLayout): Topics['topics'] {
  const topics: Topics['topics'] = new Map();
  for (const { topic, queueId } of queues.values()) {
    const count = Math.max(queueId + 1, topics.get(topic)?.readQueueNums ?? 0);
    topics.set(topic, { ...defaultTopic(topic), readQueueNums: count, writeQueueNums: count });
  }
  return topics;
}
