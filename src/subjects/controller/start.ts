// A replica that rejoins its group cuts off what the master lacks. Its own store shows only how much it knew the others to have.

import path from 'node:path';
import { erasOfStart } from '../../broker/possible-releases.js';
import { LogRecoverer } from '../../broker/recover-log.js';
import { amount, type StartEffect } from '../../broker/report.js';
import type { Start } from '../../broker/start-model.js';
import { EMPTY_IT } from '../../findings/manual-steps.js';
import { NOT_QUEUED } from '../../formats/commit-log/layout.js';
import type { CommitLogRecord } from '../../formats/commit-log/record.js';
import type { Era } from '../../releases/eras.js';
import { isControlled, readControllerFiles } from '../../store/controller-files.js';
import { queuesLag } from '../../store/dispatch.js';
import { recordAt, walkLog } from '../../store/log/log-reader.js';
import { listNames, statOf } from '../../store/read.js';
import { isBoundary } from '../../survey/log/confirm-offset.js';
import { unitsShowLostTail, type Survey } from '../../survey/survey.js';
import { commandFor } from '../../text/commands.js';
import { count, excerpt } from '../../text/wording.js';
import { unknownUntilFixed } from '../subject.js';
import { checkController, endOf } from './check.js';
import { say, sentences } from '../../formats/voice.js';
import type { Doubt } from '../../findings/finding.js';

export function* unknownsOfReplica(survey: Survey): Generator<Doubt> {
  const { layout, log, broker } = survey;
  const files = readControllerFiles(layout);
  if (!files) return;
  // A bad .bak beside a sound epoch file changes nothing, and a lost tail follows below.
  const isSpare = (file?: string) => file === files.backup.file && files.loaded?.file === files.main.file;
  const faults = [...checkController(survey)].filter(({ file }) => file !== 'checkpoint' && !isSpare(file));
  yield* faults.map(unknownUntilFixed);
  if (!files.identity && files.main.state === 'absent' && files.backup.state === 'absent' && log.records > 0) {
    yield {
      what: 'Whether it can join its group. It has a log and no epochs, so as a slave it cannot find where to go on.',
      toSettle: say(
        `If the group is new to controller mode, start its old master first. ${EMPTY_IT}`,
        `如果副本组刚切换到 Controller 模式，请先启动原来的 Master。${EMPTY_IT}`,
      ),
    };
  }
  // Releases that save a confirm offset have an identity too.
  if (!files.identity && files.loaded && files.confirmOffset > 0) {
    yield {
      what: 'Whether the group can elect a master. Without brokerIdentity this broker gets a new id, which is not in the sync-state set.',
      toSettle: say(
        `If storePathBrokerIdentity puts that file elsewhere, give --conf. ${EMPTY_IT}`,
        `如果 storePathBrokerIdentity 把该文件放在了别处，请加上 --conf。${EMPTY_IT}`,
      ),
    };
  }
  if (broker) return;

  const compare = say(
    `Run \`${commandFor(survey, 'compare', 'OTHER-STORE')}\` with the store of the master, or if none runs, of each other replica.`,
    `运行 \`${commandFor(survey, 'compare', 'OTHER-STORE')}\`，指定 Master 的存储；如果没有 Master 在运行，则逐个指定其他副本的存储。`,
  );
  if (files.confirmOffset > endOf(survey) || unitsShowLostTail(survey)) {
    yield {
      what: `Whether other replicas cut messages. This log has lost its tail from offset ${log.end} on, and if it is elected, they cut theirs there.`,
      toSettle: compare,
    };
  }
  // A replay moves the offset back to the end of a record, if it gets to see it.
  const { confirmOffset } = files;
  const resumesThere = confirmOffset > log.start && confirmOffset < (layout.aborted ? survey.recoveryStart : log.end);
  if (resumesThere && !isBoundary(layout, confirmOffset)) {
    yield {
      what: `Whether new messages get units. Dispatch goes on from the confirm offset, ${confirmOffset}, where no record begins.`,
      toSettle: EMPTY_IT,
    };
  }
  const skipped = erasOfStart(survey)
    .map((era) => passedOverBy(era, survey))
    .find(Boolean);
  if (skipped && !layout.settings.allAckInSyncStateSet) {
    yield {
      what: `Whether consumers get the message at offset ${skipped.physicalOffset}. It was not confirmed, so this replica passes over it, but its sender may have been told that it is stored.`,
      toSettle: say(
        `${layout.conf ? '' : 'If the broker has allAckInSyncStateSet=true, give --conf. '}If another replica is master, that one serves it. Otherwise keep it with \`${commandFor(survey, 'dump', '--from-offset', String(skipped.physicalOffset), '--limit', '1', '--json')}\`.`,
        `${layout.conf ? '' : '如果 Broker 设置了 allAckInSyncStateSet=true，请加上 --conf。'}如果另一个副本是 Master，会由它提供该消息。否则请用 \`${commandFor(survey, 'dump', '--from-offset', String(skipped.physicalOffset), '--limit', '1', '--json')}\` 保存它。`,
      ),
    };
  }
  const tail = unconfirmedTail(survey);
  if (!tail?.mayBeAcknowledged) return;
  const unless = layout.conf
    ? ''
    : say(
        'If the broker has allAckInSyncStateSet=true, give --conf.',
        '如果 Broker 设置了 allAckInSyncStateSet=true，请加上 --conf。',
      );
  yield {
    what: `Whether it cuts its log as it rejoins. It has crashed, and does not know the other replicas to have ${tail.which}.`,
    toSettle: sentences(compare, unless || undefined),
  };
}

const DEFAULT_SLAVE_TIMEOUT_MS = 3000;

/** The last records of a crashed replica, which one that is elected in its place may lack. */
function unconfirmedTail(survey: Survey): { which: string; mayBeAcknowledged: boolean } | undefined {
  const { layout, log, broker, dispatchedEnd, readFrom = 0 } = survey;
  const files = layout.aborted && !broker ? readControllerFiles(layout) : undefined;
  if (!files) return undefined;
  // With that setting, a record gets its unit and its sender an answer only once all who can be elected have it.
  const { allAckInSyncStateSet: awaitsAll, slaveTimeout = DEFAULT_SLAVE_TIMEOUT_MS } = layout.settings;
  const from = Math.max(log.start, files.confirmOffset, awaitsAll ? dispatchedEnd : 0);
  const records = new LogRecoverer(survey).recordsFrom(from);
  if (records === 0) return undefined;
  // Or else when the wait times out. That answer says that the master has the message, and many senders leave it at that.
  const [first] = walkLog(layout, from, log.end);
  const hasTimedOut = lastSignOfLife(survey) - (first?.record.storeTimestamp ?? 0) >= slaveTimeout;
  const which = `its last ${count(records, 'record')}${from < readFrom ? ' or more' : ''}, from offset ${from} on`;
  return { which, mayBeAcknowledged: !awaitsAll || hasTimedOut };
}

/** A broker saves some file in `config/` every few seconds. */
function lastSignOfLife({ layout, log }: Survey): number {
  const dir = path.join(layout.root, 'config');
  return Math.max(log.lastTimestamp ?? 0, ...listNames(dir).map((name) => statOf(path.join(dir, name))?.mtimeMs ?? 0));
}

export function replicaEffects(start: Start, survey: Survey): StartEffect[] {
  if (!isControlled(survey.layout)) return [];
  const tail = start.once(['unconfirmed tail'], () => unconfirmedTail(survey));
  if (!tail || tail.mayBeAcknowledged) return passedOver(start, survey);
  const message = `Loses no acknowledged message, but can cut ${tail.which}, if another replica has become master.`;
  return [{ fate: 'cut', part: 'log', messages: 0, precision: 'exact', message }];
}

/** How far the records that wait for the replicas are read. */
const WALK_LIMIT = 64 << 20;

/** A clean start gives units to the unconfirmed records but the first, which is then too old for its queue. */
function passedOverBy(era: Era, { layout, dispatchedEnd }: Survey): CommitLogRecord | undefined {
  const passesOver = era.dispatchesAtCleanStart === 'all-but-first' && !layout.aborted && !queuesLag(layout);
  const first = passesOver ? recordAt(layout, dispatchedEnd) : undefined;
  return first && !(first.sysFlag & NOT_QUEUED) ? first : undefined;
}

function passedOver({ era, log, once }: Start, survey: Survey): StartEffect[] {
  const { layout, dispatchedEnd } = survey;
  const first = passedOverBy(era, survey);
  if (!first) return [];
  return once(['unconfirmed', log.end], () => {
    const { topic, queueId } = first;
    // The forecast of the queues has the records that should have had units.
    if ([...survey.audits.values()].some(({ missing }) => missing?.physicalOffset === dispatchedEnd)) return [];
    const until = Math.min(log.end, dispatchedEnd + WALK_LIMIT);
    let messages = 0;
    for (const { record } of walkLog(layout, dispatchedEnd + first.totalSize, until))
      if (!(record.sysFlag & NOT_QUEUED) && record.place.topic === topic && record.place.queueId === queueId)
        messages++;
    if (messages === 0) return [];
    const precision = until < log.end ? 'at-least' : 'exact';
    const message = `Gives wrong offsets to ${amount(messages, precision)}, in ${excerpt(topic)}: it passes over the first record that the replicas had not confirmed, at offset ${dispatchedEnd}.`;
    return [{ fate: 'shifted', part: 'queues', messages, precision, message, topics: [{ topic, messages }] }];
  });
}
