import { finding, type Finding } from '../analysis/catalogue.js';
import { isSystemTopic } from '../analysis/queue-audit.js';
import { behavioursOf, describeBehaviour } from '../analysis/releases.js';
import type { ConfigQuirk } from '../formats/config/index.js';
import { isAbsent, TOPICS_FILE, type ConfigCopy, type ConfigFile } from '../store/config-files.js';
import { repairDelayAdvice, type CheckContext } from './context.js';

/** Each config file and its `.bak`, as the broker would load them, and `broker.conf`. */
export function* checkConfig(context: CheckContext): Generator<Finding> {
  const { delayOffsets, consumerOffsets, topics, others } = context.config;
  yield* checkFile(
    context,
    delayOffsets,
    repairDelayAdvice(context, 'Write both files anew, with cursors checked against the log.'),
  );
  for (const file of [consumerOffsets, topics, ...others]) if (file) yield* checkFile(context, file, {});

  const hasUserQueues = [...context.layout.queues.values()].some(({ topic }) => !isSystemTopic(topic));
  // A program that embeds the store library saves delay cursors, but has neither topics nor consumer offsets.
  const isEmbedded = isAbsent(consumerOffsets) && !isAbsent(delayOffsets);
  if (isAbsent(topics) && hasUserQueues && !isEmbedded) {
    yield finding('config-missing', `${TOPICS_FILE} and its .bak are both absent.`, { file: TOPICS_FILE });
  }
  for (const { cause } of context.layout.conf?.problems ?? []) yield finding('conf-misread', `broker.conf: ${cause}`);
}

function* checkFile(context: CheckContext, config: ConfigFile, advice: Partial<Finding>): Generator<Finding> {
  const { file, main, backup, loaded } = config;
  const backupFile = `${file}.bak`;
  const place = (copy: ConfigCopy<unknown>, name: string) => ({
    file: name,
    filePosition: copy.state === 'rejected' ? copy.position : undefined,
    ...advice,
  });

  if (main.state === 'read') {
    if (backup.state === 'rejected')
      yield finding('config-backup-unreadable', describe(backupFile, backup), place(backup, backupFile));
  } else if (loaded) {
    yield finding('config-falls-back', `${describe(file, main)} Its .bak can be read.`, place(main, file));
  } else if (!isAbsent(config)) {
    const isSame = main.state === 'rejected' && backup.state === 'rejected' && main.cause === backup.cause;
    const message = `${describe(file, main)} ${isSame ? 'Its .bak has the same fault.' : describe('Its .bak', backup)}`;
    const consequence =
      backup.state === 'rejected' ? undefined : 'The broker starts with an empty table, and saves that.';
    yield finding('config-unreadable', message, { ...place(main, file), consequence });
  }

  for (const quirk of loaded?.quirks ?? [])
    yield misread(context, main.state === 'read' ? file : backupFile, quirk, advice);
}

function describe(name: string, copy: ConfigCopy<unknown>): string {
  if (copy.state === 'rejected') return `${name} is one that every broker rejects. ${copy.cause}`;
  return `${name} is ${copy.state === 'empty' ? 'empty (0 bytes)' : 'absent'}.`;
}

const OUTCOMES = {
  read: 'loads the file',
  empty: 'loads an empty table without complaint, and ignores the .bak',
  rejected: 'rejects the file, and falls back on the .bak',
};

function misread({ brokerVersion }: CheckContext, file: string, quirk: ConfigQuirk, advice: Partial<Finding>): Finding {
  const { cause, position, outcomes } = quirk;
  const losesAll = behavioursOf('jsonReader', brokerVersion).some((reader) => outcomes[reader] === 'empty');
  return finding('config-misread', `${file}: ${cause}`, {
    severity: losesAll ? 'error' : 'warning',
    file,
    filePosition: position,
    consequence: describeBehaviour('jsonReader', brokerVersion, (reader) => OUTCOMES[outcomes[reader]]),
    ...advice,
  });
}
