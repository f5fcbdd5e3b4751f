// The public API. Whatever is exported here is kept working in every later release.

export type { Severity, Place as FindingPlace } from './findings/finding.js';
export type { RepairStep, ConfigValueOrigin, RebuiltQueue, ReleasedMessages } from './plan/part.js';
export type { FindingCode } from './findings/codes.js';
export type { Finding } from './subjects/index.js';
export type { Forecast, StartEffect, StartOutcome, UnknownOfStart, Precision } from './broker/report.js';
export * from './formats/index.js';
export type { RepairCost, GivenUpTopic } from './formats/journal.js';
export { compare, compareGroup, digest, type CompareOptions, type DigestOptions } from './inspect/compare/compare.js';
export type {
  CompareReport,
  GroupReport,
  ComparedSide,
  CompareProblem,
  CompareStep,
  CompareVerdict,
  EntryDifference,
  GroupNode,
  GroupProblem,
  RecordSpan,
} from './inspect/compare/report.js';
export type { CompareSide } from './inspect/compare/sides.js';
export { dump } from './inspect/dump/dump.js';
export type { DumpEntry, Duplicate, Owed, OwedSummary, Undelivered } from './inspect/dump/entries.js';
export type { DumpOptions, RecordFilters } from './inspect/dump/options.js';
export { explain, type ExplainInput, type ExplainOptions } from './inspect/explain/explain.js';
export type {
  CodeExplanation,
  ExplainReport,
  LogExplanation,
  LineCounts,
  UnknownLine,
  Verdict as LogVerdict,
} from './inspect/explain/report.js';
export { info, type InfoOptions } from './inspect/info/info.js';
export type {
  GroupInfo,
  InfoReport,
  TopicInfo,
  GroupQueue,
  Lag,
  Need,
  NeededFile,
  OldFile,
  QueueInfo,
  RepairInfo,
  RetryInfo,
  TimedLag,
  Waiter,
} from './inspect/info/report.js';
export type {
  TracedMessage,
  TraceEvent,
  TraceReport,
  GivenUpMessage,
  ScanReason,
  TraceConsumer,
  TraceMiss,
  TraceReading,
  TraceState,
  TraceWait,
} from './inspect/trace/report.js';
export { trace, type TraceOptions } from './inspect/trace/trace.js';
export { trafficPage, type TrafficPageOptions } from './inspect/traffic/page/page.js';
export type {
  ExposedSend,
  GroupRetries,
  RetryStorm,
  TopicTraffic,
  TrafficReport,
  Series as TrafficSeries,
  Timeline as TrafficTimeline,
  Volume as TrafficVolume,
} from './inspect/traffic/report.js';
export type { TrafficOptions } from './inspect/traffic/options.js';
export { traffic } from './inspect/traffic/traffic.js';
export { kafkaLatency, type KafkaLatencyOptions } from './inspect/kafka-latency/kafka-latency.js';
export type {
  KafkaBottleneck,
  KafkaLatencyReport,
  KafkaLatencyRow,
  KafkaStage,
  Percentiles,
} from './inspect/kafka-latency/report.js';
export { applyRepair, type ApplyOptions, type RepairResult } from './repair/executor/apply.js';
export type { DelayRepairOptions } from './subjects/delays/options.js';
export { planDelayRepair } from './repair/plan-delay.js';
export type { OffsetMove } from './subjects/offsets/plan/moves.js';
export type { OffsetResetOptions } from './subjects/offsets/plan/selection.js';
export { planOffsetReset, type OffsetResetPlan } from './repair/plan-reset.js';
export { planRepair, type RepairOptions } from './repair/plan-repair.js';
export type { RepairPlan } from './repair/plan.js';
export { RefusalError } from './plan/refusal.js';
export { listRepairs, undoRepair, type PastRepair, type UndoOptions, type UndoResult } from './repair/executor/undo.js';
export type { ResendCredentials, ResendOptions, ResendTls } from './resend/options.js';
export type { LeftOutReason, ResendProblemCode, ResendReport, ResendTopic } from './resend/report.js';
export { resend } from './resend/resend.js';
export type { StoreOptions } from './store/layout.js';
export type { OffsetCheck } from './store/offset-check.js';
export type { Progress, ScanOptions } from './store/scan/options.js';
export { openStore, type MessagesOptions, type Store, type UnitsOptions } from './inspect/handle.js';
export type { TextSource, TextOptions } from './store/text/text-lines.js';
export type { PopStatus } from './subjects/pop/status.js';
export type { TimerStatus } from './subjects/timers/status.js';
export { verify, type DelayLevelStatus, type VerifyOptions, type VerifyReport } from './verify/verify.js';
export type { LikelyRelease } from './broker/possible-releases.js';
export type { BrokerIdentity } from './formats/controller.js';
export type { TimeSpan } from './inspect/time-span.js';
export type { ReleaseSpan } from './releases/spans.js';
export type { GuardOptions } from './repair/executor/guard.js';
export type { RepairFault } from './repair/executor/transition.js';
export type { DiskUse } from './store/disk-use.js';
export type { Role } from './store/replication.js';
export type { OpenTransaction } from './subjects/transactions/open.js';
export type { SurveyOptions } from './survey/survey.js';
export type { NotChecked } from './verify/not-checked.js';
