import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { COMPARE, KEEP_REPLICA, SEE_EXCEPTION } from './common.js';

const DIVERGED = { verdict: 'needs-action', advice: KEEP_REPLICA, next: COMPARE } as const;

/** Controller mode: the brokers' side, and then the controller's. */
export const CONTROLLER_RULES: Rules = {
  'no-common-epoch': {
    lines: 'Failed to find a consistent point between',
    ...DIVERGED,
    meaning: say(
      'The epoch files of this slave and its master share no epoch, so the slave copies nothing.',
      '这个 Slave 与 Master 的 epoch 文件没有共同的 epoch，所以 Slave 不会同步任何数据。',
    ),
  },
  'slave-not-truncated': {
    lines: `Failed to truncate slave log | truncate log failed in handshake state | not align, truncate failed
      ^resetWriteOffset error`,
    ...DIVERGED,
    meaning: say(
      "The slave could not cut its log back to where it agrees with its master's, so it copies nothing.",
      'Slave 无法把 CommitLog 截断到与 Master 一致的位置，所以不会同步任何数据。',
    ),
  },
  'epoch-missing': {
    lines: `Failed to find epochEntry with epoch | Can't find currentTransferEpoch | Can't find a bigger epochEntry
      Failed to find an epochEntry to match | build handshake buffer failed`,
    ...DIVERGED,
    meaning: say(
      "The master's epoch file lacks the epoch of what it is to send, so this slave gets nothing.",
      'Master 的 epoch 文件缺少待发送数据所属的 epoch，所以这个 Slave 收不到数据。',
    ),
    advice: say(
      'Check the master with verify, and compare the two before any failover.',
      '请用 verify 检查 Master，并在主从切换之前对比两者。',
    ),
  },
  'epoch-behind': {
    lines: '^newMasterEpoch * < lastEpoch',
    ...DIVERGED,
    meaning: say(
      "The controller gave an epoch{, <#given>,} below the last in this broker's epoch file{, <#last>}, so the broker did not change its role. The controller's state may have been lost.",
      'Controller 给出的 epoch{（<#given>）}小于这个 Broker 的 epoch 文件中的最后一个{（<#last>）}，所以 Broker 没有切换角色。Controller 的状态可能已丢失。',
    ),
    pattern: pattern`newMasterEpoch <#given> < lastEpoch <#last>`,
  },
  'epoch-file-failed': {
    lines: 'when init epoch entries from epochFile | when flush epochEntries | is not bigger than lastEntry',
    verdict: 'needs-action',
    meaning: say(
      'The broker could not read or save its epoch file, or add an epoch to it.',
      'Broker 无法读取或保存 epoch 文件，或无法向其中添加 epoch。',
    ),
    advice: say(
      'Do not delete the file. Check the store, and compare the replicas before any failover.',
      '不要删除该文件。请检查存储，并在主从切换之前对比各副本。',
    ),
    cases: [
      {
        has: 'not bigger than lastEntry',
        verdict: 'depends',
        meaning: say(
          'A new epoch was not recorded, since its number or its start is not above those of the last.',
          '新的 epoch 没有被记录，因为它的编号或起点不大于上一个。',
        ),
        advice: say(
          'That happens when no message came between two elections. If a slave then stops copying, check both stores.',
          '两次选举之间没有消息写入时会这样。如果随后 Slave 停止同步，请检查两边的存储。',
        ),
      },
    ],
  },
  'confirm-offset-corrected': {
    lines: 'correct confirmOffset to',
    verdict: 'depends',
    meaning: say(
      'The saved confirm offset lay beyond the log that recovery accepted, and was moved back.',
      '已保存的 confirmOffset 超出了恢复后的 CommitLog，已被回拨。',
    ),
    advice: say(
      'The log may have lost confirmed records. Compare it with the other replicas before it can be elected.',
      'CommitLog 可能丢失了已确认的记录。在它可能当选之前，请与其他副本对比。',
    ),
    next: COMPARE,
    cases: [
      {
        has: 'less than minPhyOffset',
        verdict: 'harmless',
        meaning: say(
          "The saved confirm offset lay before the log's start, as on a new replica, and was moved up to it.",
          '已保存的 confirmOffset 在 CommitLog 起点之前（新副本会这样），已被调到起点。',
        ),
      },
    ],
  },
  'replica-out-of-sync': {
    lines: 'is still in syncStateSet, but has lost its connection',
    verdict: 'depends',
    meaning: say(
      'A slave in the sync-state set has disconnected. New messages are not confirmed until it is back or is dropped from the set.',
      'SyncStateSet 中的一个 Slave 断开了。在它恢复或被移出之前，新消息不会被确认。',
    ),
    advice: say(
      'Harmless for some seconds. If it goes on, check the slave, and that the master reaches its controller.',
      '持续几秒没有影响。如果一直如此，请检查该 Slave，以及 Master 能否连上 Controller。',
    ),
    next: null,
  },
  'handshake-out-of-step': {
    lines: `State not matched, masterState | ^Current state illegal | ^Master change state from
      ^unexpected state @AutoSwitch`,
    verdict: 'depends',
    meaning: say(
      'Master and slave were at different steps of their handshake.',
      'Master 与 Slave 处于握手的不同阶段。',
    ),
    advice: say(
      'Harmless as a slave connects. If it goes on, check that both run in controller mode, on the same release.',
      'Slave 连接期间没有影响。如果持续出现，请确认两者都运行在 Controller 模式下，且版本相同。',
    ),
    next: null,
  },
  'broker-identity-refused': {
    lines: `metadata/tempMetadata invalid | metadata is different from the | Read metadata file failed
      Read temp metadata file failed | fail to create metadata file | Failed to create metadata file
      temp broker metadata file failed`,
    verdict: 'needs-action',
    meaning: say(
      'The file brokerIdentity cannot be read or written, or names another cluster or broker than broker.conf. The broker does not register.',
      'brokerIdentity 文件无法读写，或其中的集群名、Broker 名与 broker.conf 不符。Broker 不会注册。',
    ),
    advice: say(
      "Do not delete it: check that the store is this broker's. Give verify the broker's --conf.",
      '不要删除它：请确认这份存储属于这个 Broker。运行 verify 时用 --conf 指定 Broker 的配置。',
    ),
  },
  'controller-unreachable': {
    lines: `Failed to start replicasManager | Register to broker failed 5 times
      Failed to register broker to controller | get next broker id from controller
      Failed to create temp metadata file | fail to apply broker id | fail to send registerBrokerToController
      Error happen when get broker | Failed to init controller metadata | Failed to update controller metadata
      scanAvailableControllerAddresses | send heartbeat to controller`,
    verdict: 'depends',
    meaning: say(
      'The broker could not reach its controller, or was refused by it, and tries again. Until it has a role, it takes no messages.',
      'Broker 连不上 Controller 或被其拒绝，正在重试。获得角色之前，它不接收消息。',
    ),
    advice: say(
      'Harmless during a start or an election. If it goes on, check controllerAddr, and that the controllers have a leader.',
      '启动或选举期间没有影响。如果持续出现，请检查 controllerAddr，以及 Controller 是否已选出 Leader。',
    ),
    next: null,
  },
  'sync-state-not-changed': {
    lines: `Error happen when change SyncStateSet | Error happen when change sync state set | Check syncStateSet error
      Rejecting alter syncStateSet | newSyncStateSet is equal with`,
    verdict: 'depends',
    meaning: say(
      'The master could not change its sync-state set at the controller, and tries again.',
      'Master 未能在 Controller 上修改 SyncStateSet，正在重试。',
    ),
    advice: say(
      'Harmless around an election. If it goes on, the set is stale: compare the replicas before a failover.',
      '选举前后没有影响。如果持续出现，SyncStateSet 已过时：请在主从切换之前对比各副本。',
    ),
    next: COMPARE,
  },
  'no-master-elected': {
    lines: `Now no master in broker set | No master in controller | Failed to try elect | Failed to elect a new
      Failed to trigger elect-master | Failed to get replica-info for broker-set | the new master brokerId is empty`,
    verdict: 'depends',
    meaning: say(
      'An election gave the group no master. By default only a live member of the sync-state set can be elected.',
      '选举没有选出 Master。默认只有 SyncStateSet 中存活的成员才能当选。',
    ),
    advice: say(
      'If it goes on, bring such a member back. Electing another, as with enableElectUncleanMaster, loses messages: compare the replicas first.',
      '如果持续如此，请恢复这样一个成员。选举其他副本（例如通过 enableElectUncleanMaster）会丢消息：请先对比各副本。',
    ),
    next: COMPARE,
  },
  'broker-inactive': {
    lines: `The broker channel * expired | Broker expired, brokerInfo | in broker-set: * has been inactive
      broker with IP address * shutdown | GetBrokerLiveInfo failed, brokerIdentityInfo`,
    verdict: 'depends',
    meaning: say(
      'The controller or the name server no longer hears from a broker. If it was the master, a controller elects another.',
      'Controller 或 NameServer 收不到某个 Broker 的心跳了。如果它是 Master，Controller 会另选一个。',
    ),
    advice: say(
      'Harmless if it was stopped. Otherwise look for a crash, a long collection or a network fault there.',
      '如果是主动停机，没有影响。否则请排查该节点是否崩溃、长时间 GC 或网络故障。',
    ),
    next: null,
  },
  'role-not-announced': {
    lines: 'Failed to notify broker * role changed',
    verdict: 'depends',
    meaning: say(
      'The controller could not tell a broker of its new role. Brokers also ask every few seconds.',
      'Controller 未能把新角色通知给 Broker。Broker 自己每隔几秒也会查询。',
    ),
    advice: say(
      'Harmless if that broker is down, or takes its role soon.',
      '如果该 Broker 已停机，或很快就切换了角色，没有影响。',
    ),
    next: null,
  },
  'controller-no-quorum': {
    lines: `Failed to append entry to DLedger | Failed to append event to DLedger
      in EventScheduler when append event | leader append initial | Append a initial log failed
      Failed to append to jRaft node | Apply to none leader controller | through raft failed
      return invalid code, code: | ^get broker live info failed`,
    verdict: 'depends',
    meaning: say(
      'A controller could not record a change: it is not the leader, or lacks a majority.',
      'Controller 无法记录变更：它不是 Leader，或没有多数派。',
    ),
    advice: say(
      'Harmless during an election. While it goes on, the masters keep working, but none can fail over.',
      '选举期间没有影响。持续期间，各 Master 照常工作，但无法自动切换。',
    ),
    next: null,
  },
  'controller-state-failed': {
    lines: `Encountered an error* on StateMachine | ^Fail to process event | ^Fail to save snapshot
      ^Fail to load snapshot | ^Fail to find data file in | ^Fail to add file to writer
      serialize event message error | deserialize event message error
      replicaInfoTable or syncStateSetInfoTable error | ^Apply task exception | when pull task from task queue
      ElectMasterEvent which contains the un-registered | Error happen when handle event`,
    verdict: 'needs-action',
    meaning: say(
      'A controller could not apply, save or load its own state, so it may give no roles or wrong ones.',
      'Controller 无法应用、保存或加载自身的状态，可能不分配角色，或分配错误的角色。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Keep its store, which holds the epochs and broker ids. mqstore does not check that store.`,
      `${SEE_EXCEPTION}请保留它的存储，其中有 epoch 和 brokerId。mqstore 不检查那份存储。`,
    ),
    next: null,
  },
};
