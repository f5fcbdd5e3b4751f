// What removing the first log files would free, and what it would cost.

import { Tally } from '../../broker/report.js';
import { queueKey, storePath } from '../../store/layout.js';
import { readerOf } from '../../store/queues/batch-reader.js';
import type { Level } from '../../subjects/delays/levels.js';
import { analysePop } from '../../subjects/pop/analyse.js';
import { parkedBefore } from '../../subjects/start/retention.js';
import type { OpenTransaction } from '../../subjects/transactions/open.js';
import type { Survey } from '../../survey/survey.js';
import type { GroupInfo, Need, OldFile } from './report.js';

const LISTED = 5;

interface Waiters {
  groups: readonly GroupInfo[];
  /** Each group's oldest record in each topic, which spares most queues a look. */
  needs: readonly Need[];
  levels: Level[];
  transactions: readonly OpenTransaction[];
}

export function listOldestFiles(survey: Survey, { groups, needs, levels, transactions }: Waiters): OldFile[] {
  const { layout, log, audits } = survey;
  // The broker writes to the last one, and never removes it.
  const segments = layout.log.segments.filter(({ start }) => start + layout.logFileSize < log.end).slice(0, LISTED);
  const ends = segments.map(({ start }) => start + layout.logFileSize);
  const files = ends.map(() => ({ lost: new Tally<string>(), parked: 0, transactions: 0 }));
  const holding = (physicalOffset: number | bigint) => files.filter((_, i) => physicalOffset < ends[i]!);

  const behind = new Set(
    needs.flatMap((need) =>
      need.kind === 'group' && holding(need.physicalOffset).length > 0 ? `${need.group}@${need.topic}` : [],
    ),
  );
  const starts = new Map<string, number[]>();
  for (const { group, topics } of groups) {
    for (const { topic, queues } of topics.filter((each) => behind.has(`${group}@${each.topic}`))) {
      for (const { queueId, offset } of queues.filter(({ unread }) => unread > 0)) {
        const key = queueKey(topic, queueId);
        const { files: units, min = 0, max = 0 } = audits.get(key) ?? {};
        const reader = readerOf(units, layout.queueFileSize);
        if (!starts.has(key))
          starts.set(
            key,
            ends.map((end) => reader.findStart(end, max)),
          );
        starts.get(key)!.forEach((start, i) => files[i]!.lost.add(group, start - Math.max(min, Number(offset))));
      }
    }
  }
  const flights = analysePop(survey)?.flights ?? [];
  const offsets = flights.length > 0 ? survey.config.consumerOffsets?.loaded?.offsets : [];
  const saved = new Map(offsets?.map((each) => [`${each.group}@${queueKey(each.topic, each.queueId)}`, each.offset]));
  for (const { group, topic, queueId, queueOffset, record } of flights) {
    const isUnread = queueOffset >= (saved.get(`${group}@${queueKey(topic, queueId)}`) ?? Infinity);
    for (const { lost } of isUnread ? [] : holding(record.physicalOffset)) lost.add(group, 1);
  }
  for (const { physicalOffset } of parkedBefore({ ...survey, levels }, ends.at(-1) ?? 0))
    for (const file of holding(physicalOffset)) file.parked++;
  for (const { physicalOffset } of transactions) for (const file of holding(physicalOffset)) file.transactions++;

  let freedBytes = 0;
  return files.map(({ lost, ...counts }, i) => ({
    file: storePath(layout.root, segments[i]!.path),
    freedBytes: (freedBytes += segments[i]!.allocated),
    groups: lost.largestFirst().map(([group, messages]) => ({ group, messages })),
    ...counts,
  }));
}
