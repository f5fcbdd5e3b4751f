import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'setting-mismatch': {
    severity: 'error',
    meaning: say(
      'With this broker.conf, the broker does not find or serve what the store holds. If that holds only after an upgrade, or may cost nothing, this is information.',
      '使用这份 broker.conf，Broker 找不到或不提供存储中的内容。如果只在升级后才如此，或可能没有损失，则仅作提示。',
    ),
    consequence: say(
      'The next start deletes queues, or runs without topics, offsets or timers.',
      '下次启动会删除队列，或在缺少 Topic、消费位点或定时消息的情况下运行。',
    ),
    remedy: say(
      'Stop the supervisor, and correct the line. To keep it, let repair carry the tables over where it can.',
      '停掉 systemd 等守护程序，改正这一行。如果要保留它，可以让 repair 尽量迁移配置表。',
    ),
  },
  'release-too-old': {
    severity: 'error',
    meaning: say(
      'The store holds what the release in --broker-version cannot serve.',
      '存储中有 --broker-version 指定的版本无法提供的内容。',
    ),
    consequence: say(
      'That release leaves those messages unserved, or deletes their queues.',
      '该版本不会提供这些消息，或会删除其队列。',
    ),
    remedy: say(
      'Start a later release, until consumers have had those messages.',
      '请启动更高的版本，直到消费者消费完这些消息。',
    ),
  },
});
