// The records that give consumers a message again: the same id, body and try, in the same topic.

import { NOT_QUEUED } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import type { StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import type { OnDamage } from '../../store/log/part-reader.js';
import { hashOf, NumberTable } from '../../store/number-table.js';
import type { RecordRows } from '../../store/scan/record-rows.js';
import { scanRecords } from '../../store/scan/scan-records.js';
import { DEAD_LETTER_PREFIX, RETRY_PREFIX } from '../../survey/config/names.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import { GIVEN_UP_TOPIC, isCommit } from '../../survey/transaction-records.js';
import type { Duplicate, RecordEntry } from './entries.js';
import type { Selection } from './selection.js';

/** These take 144 MiB. A log with more is read several times, for a share of the keys each. */
const MOST_KEYS = 12_000_000;

export async function* duplicatesIn(
  layout: StoreLayout,
  selection: Selection,
  onDamage: OnDamage,
  mostKeys = MOST_KEYS,
) {
  const { jobs, maxRate, signal, onProgress, topic } = selection.options;
  const scan = (more?: { onDamage: OnDamage }) =>
    scanRecords(layout, { jobs, maxRate, signal, onProgress, watch: { ids: true }, ...more });
  const keysOf = (rows: RecordRows) => {
    const hashes = rows.topics.map((name) =>
      isSystemTopic(name) || name === GIVEN_UP_TOPIC || name !== (topic ?? name) ? 0 : hashOf(name),
    );
    return (i: number) => {
      const ofTopic = hashes[rows.queue(i)]!;
      if (ofTopic === 0 || rows.isPlaceholder(i) || rows.sysFlag(i) & NOT_QUEUED) return 0;
      return (rows.contentHash(i) >>> 11) * 2 ** 32 + ((rows.stampHash(i) ^ ofTopic ^ rows.reconsumeTimes(i)) >>> 0);
    };
  };

  const repeated = new NumberTable();
  // Each share is of the keys that leave this remainder. One that is too large is split.
  const shares = [{ remainder: 0, of: 1 }];
  for (let share, isFirst = true; (share = shares.pop()); isFirst = false) {
    const seen = new NumberTable();
    let { of } = share;
    for await (const rows of scan(isFirst ? { onDamage } : undefined)) {
      const keyOf = keysOf(rows);
      for (let i = 0; i < rows.length; i++) {
        const key = keyOf(i);
        if (key === 0 || Math.floor(key / 2 ** 32) % of !== share.remainder) continue;
        (seen.get(key) ? repeated : seen).mark(key, 1);
        if (seen.size < mostKeys) continue;
        shares.push({ remainder: share.remainder + of, of: (of *= 2) });
        seen.keep((each) => Math.floor(each / 2 ** 32) % of === share.remainder);
      }
      yield [undefined];
    }
  }

  const firsts = new Map<number, number>();
  function* entriesOf(rows: RecordRows): Generator<RecordEntry | undefined> {
    const keyOf = keysOf(rows);
    for (let i = 0; i < rows.length; i++) {
      const key = keyOf(i);
      if (key === 0 || !repeated.get(key)) continue;
      const [first, record] = firsts.has(key)
        ? [firsts.get(key), rows.physicalOffset(i)].map((at) => recordAt(layout, at))
        : [];
      if (!firsts.has(key)) firsts.set(key, rows.physicalOffset(i));
      const isWanted = first && record && isSame(first, record) && selection.passes(record);
      yield isWanted
        ? {
            kind: 'record',
            record,
            duplicate: { cause: causeOf(first, record), firstPhysicalOffset: first.physicalOffset },
          }
        : undefined;
    }
  }
  if (repeated.size > 0) for await (const rows of scan()) yield entriesOf(rows);
}

/** The messages of a batch may share an id, and old clients set none. */
function isSame(a: CommitLogRecord, b: CommitLogRecord): boolean {
  return (
    a.topic === b.topic &&
    ['UNIQ_KEY', 'KEYS', 'TAGS'].every((name) => a.properties.get(name) === b.properties.get(name))
  );
}

/** A producer's second try has another born time. Whatever is made from a stored record keeps it. */
function causeOf(first: CommitLogRecord, record: CommitLogRecord): Duplicate['cause'] {
  const { topic, properties, bornTimestamp, sysFlag, bornHost } = record;
  if (bornTimestamp !== first.bornTimestamp) return 'sent';
  const isCopy = properties.get('REAL_TOPIC') === topic && (properties.has('DELAY') || properties.has('TIMER_OUT_MS'));
  const isOwned = topic.startsWith(RETRY_PREFIX) || topic.startsWith(DEAD_LETTER_PREFIX);
  if (!isOwned && (bornHost.port !== first.bornHost.port || bornHost.address !== first.bornHost.address))
    return 'resent';
  return isCopy ? 'delivered' : isOwned ? 'retried' : isCommit(sysFlag) ? 'committed' : 'sent';
}
