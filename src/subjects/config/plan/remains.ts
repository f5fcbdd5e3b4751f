// A table of which a damaged database has lost some entries, or their newest values.
import { draftGroups, draftTopics, encodeConsumerOffsets, encodeTable } from '../../../formats/config/drafts.js';
import {
  decodeConsumerOffsets,
  decodeSubscriptionGroups,
  decodeTopics,
  type DataVersion,
} from '../../../formats/config/index.js';
import type { Decoded } from '../../../store/config/config-file.js';
import { furthestOffsets } from '../../../store/config/left-behind.js';
import type { StoreLayout } from '../../../store/layout.js';
import { keep, type Table } from '../../../survey/config/tables.js';
import { chooseSource, nextVersion, type Source } from './config-file.js';

type Versioned = Decoded & { dataVersion?: DataVersion };

const timeOf = ({ value }: Source<Versioned>) => Number(value.dataVersion?.timestamp ?? 0n);

/**
 * What is left of it, over the file that the database once replaced, and with what the peer has. Undefined for a table
 * that is whole, or that is not in a database.
 */
export function withRemains<T extends Versioned>(
  layout: StoreLayout,
  { config }: Table<T>,
  peer?: Source<T>,
): Source<T> | undefined {
  const { remains, json, table, document } = config.database ?? {};
  if (!remains || !document) return undefined;
  const own: Source<T> = { kind: 'remains', value: remains, bytes: document() };
  const older = json && chooseSource(layout, { config: json, kept: keep(json, () => true) });
  // The last one wins.
  const copies = [older ?? [], [own, peer ?? []].flat().sort((a, b) => timeOf(a) - timeOf(b))].flat();
  const kind = peer ? 'peer' : 'remains';
  const version = nextVersion(copies.at(-1)!.value.dataVersion);
  if (table === 'offsets') {
    const offsets = furthestOffsets(...copies.map(({ bytes }) => decodeConsumerOffsets(bytes)));
    const bytes = encodeConsumerOffsets(offsets, undefined, version);
    return { kind, peer: peer?.peer, bytes, value: decodeConsumerOffsets(bytes) as Decoded as T };
  }
  const [draftOf, decode] = table === 'topics' ? [draftTopics, decodeTopics] : [draftGroups, decodeSubscriptionGroups];
  const entries = new Map(copies.flatMap(({ bytes }) => [...draftOf(bytes).entries]));
  const bytes = encodeTable({ ...draftOf(), entries }, version);
  return { kind, bytes, value: decode(bytes) as Decoded as T };
}
