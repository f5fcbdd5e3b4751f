import path from 'node:path';
import { commandLine } from '../../analysis/commands.js';
import { listSome, RETRY_PREFIX } from '../../analysis/config/names.js';
import { isSystemTopic } from '../../analysis/queue-audit.js';
import { checkBrokerVersion } from '../../analysis/releases.js';
import type { SurveyOptions } from '../../analysis/survey.js';
import { count, excerpt, number, size } from '../../analysis/wording.js';
import { FormatError, MqstoreError } from '../../formats/errors.js';
import { encodeOffsetMessageId } from '../../formats/message-id.js';
import { findRunningBroker } from '../../store/broker-presence.js';
import { readConfig } from '../../store/config-files.js';
import { explained, ifPresent } from '../../store/errors.js';
import { readLayout, type StoreLayout } from '../../store/layout.js';
import { recordAt } from '../../store/log-reader.js';
import type { RecordRows } from '../../store/scan/record-rows.js';
import { scanRecords } from '../../store/scan/scan-records.js';
import { seekTimes } from '../../store/seek-time.js';
import { countRetries, describeOtherExposure, describeStorm, explainStorms, listRemedies } from './advice.js';
import { MAX_GROUPS, MAX_TOPICS, Meter } from './meter.js';
import { readReplication, type Replication } from './replication.js';
import type { ExposedSend, RetryStorm, TrafficReport } from './report.js';
import { RetryTopics } from './retry-topics.js';
import type { Exposure } from './storms.js';

export interface TrafficOptions extends SurveyOptions {
  /** Count only the records stored from this time on, and up to this time. */
  since?: Date;
  until?: Date;
  /** Report on this consumer group alone. */
  group?: string;
}

const TOPICS_LISTED = 50;
const GROUPS_LISTED = 50;

/** What was written when, who retried, and whether there was a retry storm. It reads past damage, and notes it. */
export function traffic(store: string, options: TrafficOptions = {}): Promise<TrafficReport> {
  return explained(async () => {
    checkOptions(options);
    const { group } = options;
    const [since, until] = [options.since?.getTime(), options.until?.getTime()];
    const layout = readLayout(store, options);
    const replication = readReplication(layout, options);
    const retryTopics = new RetryTopics(layout, await readConfig(layout));
    const meter = new Meter({
      since: since ?? -Infinity,
      until: until ?? Infinity,
      group,
      retryTopics,
      safeBacklog: replication.isAtRisk ? replication.safeBacklog : Infinity,
    });
    const notes = await measure(layout, meter, options);

    const topics = meter.topics.sorted();
    for (const { counts } of topics.slice(TOPICS_LISTED)) meter.otherTopics.absorb(counts);
    const tallies = meter.groups.sorted();
    const groups = tallies.slice(0, GROUPS_LISTED).map((tally) => tally.toReport());
    const storms = listStorms(layout, meter, replication);
    if (group !== undefined && groups.length === 0 && !retryTopics.groups.has(group)) {
      notes.push(`The store knows no group "${excerpt(group)}". Without --group, all that retried are listed.`);
    }
    const worst = meter.storms.sorted()[0]?.group;
    const retryTopic = topics.find(
      ({ topic }) => topic.startsWith(RETRY_PREFIX) && retryTopics.ownerOf(topic, false)?.group === worst,
    )?.topic;
    const dump = (topic: string) =>
      commandLine('dump', layout.root, { ...options, role: undefined }, '--topic', topic, '--limit', '20');
    const deadLetters = tallies.find((tally) => tally.group === worst)?.deadLetters ?? 0;
    return {
      store: layout.root,
      live: findRunningBroker(path.join(layout.root, 'lock')) !== undefined,
      filter: { since: since ?? null, until: until ?? null, group: group ?? null },
      summary: summarise(meter, storms, options),
      storms,
      stormCount: meter.storms.count,
      explanation: worst === undefined ? [] : explainStorms(storms, replication),
      remedies:
        worst === undefined
          ? []
          : listRemedies(storms, deadLetters, replication, dump, retryTopic ?? RETRY_PREFIX + worst),
      notes: [...notes, ...noteOtherExposure(meter, storms, replication, group)],
      timeline: meter.axis.timeline,
      total: meter.total.toSeries(),
      topics: topics.slice(0, TOPICS_LISTED).map((tally) => tally.toReport()),
      otherTopics: meter.otherTopics.records > 0 ? meter.otherTopics.toSeries() : null,
      groups: groups.sort((a, b) => b.retries - a.retries),
      otherRetries: groups.reduce((rest, { retries }) => rest - retries, meter.retries),
    };
  });
}

function checkOptions({ since, until, group, brokerVersion }: TrafficOptions): void {
  checkBrokerVersion(brokerVersion);
  for (const [name, time] of Object.entries({ since, until })) {
    if (time !== undefined && !(time instanceof Date && Number.isFinite(time.getTime()))) {
      throw new MqstoreError('bad-option', `"${name}" is not a valid Date.`);
    }
  }
  if (since && until && since > until) throw new MqstoreError('bad-option', '--since is later than --until.');
  if (group !== undefined && (typeof group !== 'string' || group === '')) {
    throw new MqstoreError('bad-option', "--group needs a consumer group's name.");
  }
}

/** Feeds the log to the meter, and returns notes on what could not be counted as it stood. */
async function measure(layout: StoreLayout, meter: Meter, options: TrafficOptions): Promise<string[]> {
  const { jobs, maxRate, signal, onProgress } = options;
  const damage = { places: 0, bytes: 0, first: 0 };
  const onDamage = ({ start, end }: { start: number; end: number }) => {
    if (damage.places++ === 0) damage.first = start;
    damage.bytes += end - start;
  };
  const span = seekTimes(layout, options.since?.getTime(), options.until?.getTime());
  // One range behind, since a record's time is judged by the next record's.
  let held: RecordRows | undefined;
  for await (const rows of scanRecords(layout, { ...span, jobs, maxRate, signal, onProgress, onDamage })) {
    if (held) meter.add(held, rows.storeTimestamp(0));
    held = rows;
  }
  if (held) meter.add(held, NaN);
  meter.finish();

  const { doubted, firstDoubted } = meter.clock;
  const verify = commandLine('verify', layout.root, options);
  return [
    damage.places > 0 &&
      `${size(damage.bytes)} of the log could not be read, in ${count(damage.places, 'place')} from physical offset ${damage.first} on, and is not counted. \`${verify}\` says why.`,
    doubted > 0 &&
      `The store time of ${count(doubted, 'record')} cannot be right, first at physical offset ${firstDoubted}. Each is counted at a neighbour's time, if that is credible.`,
    meter.topics.hasDropped &&
      `The log has over ${number(MAX_TOPICS)} topics. A topic's early records may be counted among the other topics.`,
    meter.groups.hasDropped &&
      `Over ${number(MAX_GROUPS)} groups retried. A group's early retries may be counted among those of other groups.`,
  ].filter((note) => note !== false);
}

function listStorms(layout: StoreLayout, meter: Meter, replication: Replication): RetryStorm[] {
  return meter.storms
    .sorted()
    .sort((a, b) => a.spell.start - b.spell.start)
    .map(({ group, spell }) => {
      const { start, end, retries, bytes, peakBytesPerSecond, exposures } = spell;
      return {
        ...{ group, start, end, retries, bytes, peakBytesPerSecond },
        description: describeStorm(group, spell, replication),
        exposedCount: exposures.count,
        exposedSends: exposures
          .sorted()
          .sort((a, b) => a.physicalOffset - b.physicalOffset)
          .flatMap((exposure) => readSend(layout, exposure) ?? []),
      };
    });
}

/** Undefined if a running broker has deleted the record's file since the scan. */
function readSend(layout: StoreLayout, exposure: Exposure): ExposedSend | undefined {
  const record = ifPresent(() => recordAt(layout, exposure.physicalOffset));
  if (!record || record instanceof FormatError) return undefined;
  const { physicalOffset, storeHost, topic, properties } = record;
  return {
    physicalOffset,
    offsetMsgId: encodeOffsetMessageId(storeHost, physicalOffset),
    uniqueKey: properties.get('UNIQ_KEY') ?? null,
    topic: (isSystemTopic(topic) ? properties.get('REAL_TOPIC') : undefined) ?? topic,
    storeTime: exposure.storeTime,
    backlogBytes: exposure.backlogBytes,
  };
}

function summarise(meter: Meter, storms: RetryStorm[], { since, until, group }: TrafficOptions): string {
  if (meter.total.records === 0) return since || until ? 'No record was stored in that span.' : 'The log is empty.';
  if (storms.length > 0) {
    const from = listSome(new Set(storms.map((storm) => storm.group)));
    const shown = meter.storms.count > storms.length ? ` The ${storms.length} largest are listed.` : '';
    return `${count(meter.storms.count, 'retry storm')}, from ${from}.${shown}`;
  }
  const retries = meter.retries === 0 ? 'no retries' : `${countRetries(meter.retries)} in all`;
  return `No retry storm${group === undefined ? '' : ` from ${excerpt(group)}`}: ${retries}.`;
}

function noteOtherExposure(meter: Meter, storms: RetryStorm[], replication: Replication, group?: string): string[] {
  const others = storms.reduce((rest, { exposedCount }) => rest - exposedCount, meter.exposed);
  if (others <= 0 || group !== undefined || meter.storms.count > storms.length) return [];
  return [describeOtherExposure(others, replication)];
}
