import { defineFindings } from '../../findings/finding.js';
import { EMPTY_IT } from '../../findings/manual-steps.js';
import { say } from '../../formats/voice.js';

const TAKE_EPOCHS = say(
  `Stop the broker. Take the epochs of another replica with repair --peer. ${EMPTY_IT}`,
  `停掉 Broker。用 repair --peer 取另一个副本的 epoch。${EMPTY_IT}`,
);

export const { FINDINGS, finding } = defineFindings({
  'epoch-file-unreadable': {
    severity: 'error',
    meaning: say(
      'In controller mode, epochFileCheckpoint is absent, or fails its count or its CRC.',
      'Controller 模式下，epochFileCheckpoint 缺失，或其条目数、CRC 不符。',
    ),
    consequence: say(
      'Without its epochs, the broker and its replicas cannot tell where their logs part.',
      '没有 epoch，Broker 与其副本无法判断 CommitLog 从哪里开始分叉。',
    ),
    remedy: TAKE_EPOCHS,
  },
  'epoch-file-inconsistent': {
    severity: 'error',
    meaning: say(
      'Epochs are out of order, or one starts beyond the end of the log or inside a record.',
      'epoch 的顺序有误，或某个 epoch 的起点超出了 CommitLog 末尾、落在一条记录中间。',
    ),
    consequence: say(
      'The broker cannot record a new epoch, or a replica cuts its log at the wrong place.',
      'Broker 无法记录新的 epoch，或副本会在错误的位置截断 CommitLog。',
    ),
    remedy: TAKE_EPOCHS,
  },
  'broker-identity-invalid': {
    severity: 'error',
    meaning: say(
      'brokerIdentity cannot be read, or names another cluster or broker than broker.conf.',
      'brokerIdentity 无法读取，或其中的集群名、Broker 名与 broker.conf 不符。',
    ),
    consequence: say(
      'The broker does not register, or does so under a new id, which is not in the sync-state set.',
      'Broker 不会注册，或以新的 id 注册，而该 id 不在 SyncStateSet 中。',
    ),
    remedy: say(
      "Write <cluster>#<brokerName>#<brokerId> to it, with no line end. Take the highest id that `mqadmin getSyncStateSet` lists with this broker's address: with another's id, it takes that replica's place.",
      '向其中写入 <cluster>#<brokerName>#<brokerId>，末尾不要换行。id 取 `mqadmin getSyncStateSet` 为这个 Broker 的地址列出的最大值：用了别人的 id，就会顶替那个副本。',
    ),
  },
  'confirm-offset-beyond-log': {
    severity: 'warning',
    meaning: say(
      'In controller mode, the replicas had confirmed more of the log than this store holds.',
      'Controller 模式下，各副本已确认的 CommitLog 比这份存储现有的更长。',
    ),
    consequence: say(
      'The broker lowers the offset. If it is elected, its slaves cut the confirmed messages that it lacks.',
      'Broker 会调低该位点。如果它当选，Slave 会截掉它缺少的那些已确认消息。',
    ),
    remedy: say(
      'Keep this broker stopped until a replica that has the rest is master. It then joins as a slave, and gets it.',
      '在拥有其余数据的副本成为 Master 之前，不要启动这个 Broker。之后它会以 Slave 身份加入并补齐数据。',
    ),
  },
});
