// `mqstore/formats`: bytes to typed values and back, with no files, workers or addon.

export { decodeBrokerConf, type BrokerConf, type BrokerSettings } from './broker-conf.js';
export { decodeCheckpoint, type Checkpoint } from './checkpoint.js';
export { decodeLogEntry, decodeRecord, type CommitLogRecord, type LogEntry } from './commit-log/record.js';
export { inflateBody } from './compression/index.js';
export {
  decodeConfig,
  decodeConsumerOffsets,
  decodeDelayOffsets,
  decodeSubscriptionGroups,
  decodeTopics,
  encodeDelayOffsets,
  type ConfigQuirk,
  type ConfigValue,
  type ConsumerOffsets,
  type DelayOffsets,
  type SubscriptionGroups,
  type Topics,
} from './config/index.js';
export { FormatError, MqstoreError } from './errors.js';
export { formatHost, type Host } from './host.js';
export {
  decodeOffsetMessageId,
  decodeUniqueKey,
  encodeOffsetMessageId,
  type OffsetMessageId,
  type UniqueKey,
} from './message-id.js';
export { decodeQueueUnit, encodeQueueUnit, type QueueUnit, type QueueUnitFields } from './queue-unit.js';
export { decodeBatchUnit, type BatchUnit } from './batch-unit.js';
export { decodeEpochFile, type Epoch } from './controller.js';
export { decodeDLedgerEntry, decodeDLedgerUnit, type DLedgerEntry, type DLedgerUnit } from './dledger-files.js';
export type { ErrorCode, FormatErrorCode, RefusalCode } from './error-codes.js';
export { toExactJson } from './exact-json.js';
export { decodeExtUnit, type ExtUnit } from './ext-unit.js';
export { decodeIndexEntry, decodeIndexHeader, type IndexEntry, type IndexHeader } from './key-index/decode.js';
export {
  decodeTimerCheckpoint,
  decodeTimerSlot,
  decodeTimerUnit,
  type TimerCheckpoint,
  type TimerSlot,
  type TimerUnit,
} from './timer/decode.js';
export type { BrokerRole, ConfProblem } from './broker-settings.js';
export type { ConsumerOffset } from './config/consumer-offsets.js';
export type { DataVersion } from './config/document.js';
export type { JsonReader, Outcome as ConfigOutcome, Outcomes as ConfigOutcomes } from './config/quirks.js';
export type { SubscriptionGroup } from './config/subscription-groups.js';
export type { TopicConfig } from './config/topics.js';
