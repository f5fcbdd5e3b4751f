// All that a group has yet to get: what lies in its queues, and what waits elsewhere in the log to come there.

import { LOST_FLAG } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import { isLightTopic } from '../../formats/further-offsets.js';
import { inOrder } from '../../formats/lists.js';
import { isReviveTopic, retryTopicsFor } from '../../formats/pop.js';
import { queueKey, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log/log-reader.js';
import { PartReader, type OnDamage } from '../../store/log/part-reader.js';
import { QueueMessages } from '../../store/queues/queue-messages.js';
import { createPacer } from '../../store/scan/pacer.js';
import { ServedQueue } from '../../store/tiers/served.js';
import { RetryTopics } from '../../subjects/offsets/retry-topics.js';
import { analysePop } from '../../subjects/pop/analyse.js';
import { waitingTimers } from '../../subjects/timers/analyse.js';
import { checkedUpTo, findOpenTransactions } from '../../subjects/transactions/open.js';
import { DEAD_LETTER_PREFIX, listSome, RETRY_PREFIX } from '../../survey/config/names.js';
import { isSystemTopic } from '../../survey/queues/audit.js';
import { hasFault, MISLEADING } from '../../survey/queues/queue-state.js';
import type { Survey } from '../../survey/survey.js';
import { HALF_TOPIC, OP_TOPIC, ROCKSDB_HALF_TOPIC } from '../../survey/transaction-records.js';
import { count, excerpt, size } from '../../text/wording.js';
import type { Owed, OwedSummary, RecordEntry } from './entries.js';
import { readGroupOffsets, type GroupOffsets } from './group-offsets.js';
import { LogRoute } from './log-route.js';
import type { DumpOptions } from './options.js';
import { Selection } from './selection.js';
import { parkedIn, surveyWhole, targetOf } from './undelivered.js';

type Entries = Iterable<RecordEntry | undefined>;
type Held = RecordEntry & { as?: Owed['kind'] };

const RETRIES_ASKED = 256;

export class OwedExport {
  private readonly kinds = { backlog: 0, retry: 0, delayed: 0, timer: 0, 'in-flight': 0, transaction: 0 };
  private readonly unknown: string[] = [];
  private possiblyConsumed = 0;
  private placeholders = 0;
  private unreadable = 0;
  private usesPop = false;
  private retryTopics: RetryTopics | undefined;

  constructor(
    private readonly layout: StoreLayout,
    private readonly group: string,
    private readonly options: DumpOptions,
    private readonly onDamage: OnDamage,
  ) {}

  /** In log order. */
  async *runs(): AsyncGenerator<Entries> {
    const { layout, group, options } = this;
    const survey = await surveyWhole(layout, options);
    const retryTopics = (this.retryTopics = RetryTopics.of(survey.layout, survey.config));
    const popped = [...(analysePop(survey)?.readers ?? [])].flatMap((each) =>
      each.startsWith(`${group} `) ? each.slice(group.length + 1) : [],
    );
    const retries = [...survey.audits.values()]
      .map(({ topic }) => topic)
      .filter((topic) => topic.startsWith(RETRY_PREFIX) && retryTopics.ownerOf(topic)!.group === group);
    // A retry shows that the group reads a topic, also before it has saved an offset there.
    const retried = retries.flatMap((topic) =>
      [...new QueueMessages(layout, topic, 0).last(RETRIES_ASKED)].flatMap(
        (record) => this.firstTopicOf(topic, record) ?? [],
      ),
    );
    const onNote = (note: string) => this.unknown.push(note);
    const offsets = await readGroupOffsets(layout, group, { ...options, onNote }, [...popped, ...retries, ...retried]);
    this.usesPop =
      popped.length > 0 ||
      [...offsets.keys()].some((topic) =>
        retryTopicsFor({ group, topic }).some((each) => each !== topic && offsets.has(each)),
      );
    this.unknown.push(...unknownOf(survey, group, offsets));

    // A retry lies in another topic than the one that the group sees.
    const selection = new Selection(layout, { ...options, topic: undefined, queueId: undefined }, offsets);
    const onDamage: OnDamage = (damage) => {
      this.unreadable += damage.end - damage.start;
      this.onDamage(damage);
    };
    const held = await this.heldIn(survey, selection, onDamage);
    let next = held.next();
    function* merged(run: Entries, isLast = false): Generator<Held | undefined> {
      for (const entry of run) {
        let isHeld = false;
        for (
          ;
          entry && !next.done && next.value.record.physicalOffset <= entry.record.physicalOffset;
          next = held.next()
        ) {
          isHeld = next.value.record.physicalOffset === entry.record.physicalOffset;
          yield next.value;
        }
        yield isHeld ? undefined : entry;
      }
      for (; isLast && !next.done; next = held.next()) yield next.value;
    }
    for await (const run of new LogRoute(layout, selection, onDamage).runs()) yield this.marked(merged(run));
    yield this.marked(merged([], true));
  }

  /** `messages` is how many entries were taken. */
  summarise(messages: number): OwedSummary {
    const { group, kinds, possiblyConsumed, options, unreadable, placeholders } = this;
    const { topic, queueId, tag, key, since, until, fromOffset, limit } = options;
    const unknown = [
      unreadable > 0 &&
        `${size(unreadable)} of the log cannot be read. Its messages are missing, and a delayed one whose copy lay there is listed again.`,
      placeholders > 0 && `It had yet to read ${count(placeholders, 'message')} that a repair gave up as lost.`,
      (topic ?? queueId ?? tag ?? key ?? since ?? until ?? fromOffset) !== undefined &&
        'What the other filters leave out is not counted.',
      messages === limit && 'It stopped at --limit, so there may be more.',
      ...this.unknown,
    ];
    return { group, messages, kinds, possiblyConsumed, unknown: unknown.filter((each) => each !== false) };
  }

  private async heldIn(survey: Survey, selection: Selection, onDamage: OnDamage): Promise<Iterator<Held>> {
    const { layout } = survey;
    const reader = new PartReader(layout, onDamage, createPacer(this.options.maxRate));
    const flights = (analysePop(survey)?.flights ?? []).filter(({ group }) => group === this.group);
    const { listed } = await findOpenTransactions(survey, this.options, true);
    const checked = checkedUpTo(survey);
    const unbound = listed.filter(({ topic }) => topic === null || isSystemTopic(topic)).length;
    if (unbound > 0)
      this.unknown.push(
        `For ${count(unbound, 'open transaction')} the broker has lost the topic, as 5.x does if one has a delay. They are left out.`,
      );
    function* parked(): Generator<Held> {
      for (const entry of parkedIn(survey, selection, reader, waitingTimers(survey))) if (entry) yield entry;
    }
    function* inFlight(): Generator<Held> {
      for (const { record: place } of flights) {
        const record = recordAt(layout, place.physicalOffset);
        if (record && selection.passesOwnFields(record)) yield { kind: 'record', record, as: 'in-flight' };
      }
    }
    function* halves(): Generator<Held> {
      for (const { physicalOffset, topic } of listed) {
        const record = selection.hasQueue(topic, null) ? recordAt(layout, physicalOffset) : undefined;
        if (!record || !selection.passesOwnFields(record)) continue;
        const fate = record.queueOffset < checked ? 'skipped' : 'pending';
        yield {
          kind: 'record',
          record,
          undelivered: { fate, level: 0, dueAt: null, ...targetOf(record) },
          as: 'transaction',
        };
      }
    }
    return inOrder([parked(), inFlight(), halves()], ({ record }) => Number(record.physicalOffset));
  }

  private *marked(entries: Iterable<Held | undefined>): Entries {
    for (const entry of entries) yield entry && this.mark(entry);
  }

  private mark({ as, ...entry }: Held): RecordEntry | undefined {
    const { record, undelivered } = entry;
    const place = undelivered?.realTopic ?? record.topic;
    const isRetry = place.startsWith(RETRY_PREFIX);
    const { topic, queueId } = this.options;
    if (topic !== undefined && topic !== (isRetry ? this.firstTopicOf(place, record) : place) && !isLightTopic(topic))
      return undefined;
    if (queueId !== undefined && queueId !== (undelivered?.realQueueId ?? record.queueId)) return undefined;
    if (record.flag === LOST_FLAG) {
      this.placeholders++;
      return undefined;
    }
    const kind = as ?? (isRetry ? 'retry' : !undelivered ? 'backlog' : undelivered.level > 0 ? 'delayed' : 'timer');
    this.kinds[kind]++;
    if (!undelivered) this.possiblyConsumed++;
    return { ...entry, owed: { kind, owedTo: this.group, ...(this.usesPop && { pop: true }) } };
  }

  private firstTopicOf(retryTopic: string, { properties }: CommitLogRecord): string | undefined {
    return (
      this.retryTopics!.ownerOf(retryTopic, properties.has('1ST_POP_TIME'))?.popTopic ?? properties.get('RETRY_TOPIC')
    );
  }
}

function unknownOf(survey: Survey, group: string, offsets: GroupOffsets): string[] {
  const { layout, audits, compared, broker, role } = survey;
  const gone = { expired: 0, tiered: 0, cut: 0, dead: 0 };
  for (const audit of audits.values()) {
    if (audit.topic === DEAD_LETTER_PREFIX + group) gone.dead += audit.max - audit.min;
    if (!offsets.has(audit.topic)) continue;
    const saved = offsets.get(audit.topic)!.get(audit.queueId);
    const served = new ServedQueue(layout, audit, audit);
    gone.expired += saved === undefined ? 0 : served.expiredFrom(Number(saved));
    gone.tiered += served.countFrom(Number(saved ?? 0), audit.min);
    gone.cut += audit.ahead?.count ?? 0;
  }
  const pop = analysePop(survey);
  const topics = [...offsets.keys()].filter((topic) => !topic.startsWith(RETRY_PREFIX));
  const unplaced = topics.filter((topic) => offsets.get(topic)!.size === 0);
  return [
    `A store does not keep subscriptions. This has every tag of ${listSome(topics) || 'its retries'}, and lacks any topic that ${excerpt(group)} has left no trace on.`,
    unplaced.length > 0 && `It has saved no offset on ${listSome(unplaced)}, so all of that counts as owed.`,
    !compared &&
      'The queues cannot be read, so delayed messages, open transactions and POP messages in flight are missing.',
    [HALF_TOPIC, OP_TOPIC].some((topic) => hasFault(audits.get(queueKey(topic, 0)), ...MISLEADING)) &&
      'The queues of transactions do not match the log. Open ones may be missing, and ended ones listed. Repair the queues first.',
    audits.has(queueKey(ROCKSDB_HALF_TOPIC, 0)) && 'Open transactions that RocksDB tracks are missing.',
    pop &&
      [...audits.values()].some(
        (audit) => (isReviveTopic(audit.topic) || offsets.has(audit.topic)) && hasFault(audit, ...MISLEADING),
      ) &&
      'Queues do not match the log, so POP messages in flight may be missing. Repair the queues first.',
    ...(pop?.unread ?? []),
    gone.expired > 0 && `Retention has taken ${count(gone.expired, 'unread message')}.`,
    gone.tiered > 0 &&
      `Tiered storage or a compaction log has ${count(gone.tiered, 'older unread message')}, which this lacks.`,
    gone.cut > 0 && `The log has lost its tail, with ${count(gone.cut, 'message')} of these topics.`,
    gone.dead > 0 &&
      `It also has ${count(gone.dead, 'dead letter')}, under --topic ${excerpt(DEAD_LETTER_PREFIX + group)}.`,
    broker !== undefined && 'A broker is running, so the group goes on getting these.',
    role === 'slave' && "This is a slave, which may lack its master's newest messages.",
  ].filter((each) => typeof each === 'string');
}
