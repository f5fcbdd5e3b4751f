// The public API. Whatever is exported here is kept working in every later release.

export type { Finding, FindingCode, Severity } from './analysis/catalogue.js';
export type { Forecast, StartEffect, StartOutcome } from './analysis/forecast/report.js';
export * from './formats/index.js';
export type { RepairCost } from './formats/journal.js';
export { explain, type ExplainInput, type ExplainOptions } from './inspect/explain/explain.js';
export type { CodeExplanation, ExplainReport, LogExplanation } from './inspect/explain/report.js';
export { trafficPage, type TrafficPageOptions } from './inspect/traffic/page/page.js';
export type { ExposedSend, GroupRetries, RetryStorm, TopicTraffic, TrafficReport } from './inspect/traffic/report.js';
export { traffic, type TrafficOptions } from './inspect/traffic/traffic.js';
export { kafkaLatency, type KafkaLatencyOptions } from './inspect/kafka-latency/kafka-latency.js';
export type { KafkaBottleneck, KafkaLatencyReport, KafkaLatencyRow } from './inspect/kafka-latency/report.js';
export { applyRepair, type ApplyOptions, type RepairResult } from './repair/executor/apply.js';
export type { DelayRepairOptions } from './repair/delay/options.js';
export { planDelayRepair } from './repair/delay/plan-delay.js';
export type { OffsetMove } from './repair/offsets/moves.js';
export type { OffsetResetOptions } from './repair/offsets/options.js';
export { planOffsetReset, type OffsetResetPlan } from './repair/offsets/plan-reset.js';
export { planRepair, type RepairOptions } from './repair/plan-repair.js';
export type { RepairPlan, RepairStep } from './repair/plan.js';
export { RefusalError } from './repair/refusal.js';
export { listRepairs, undoRepair, type PastRepair, type UndoOptions, type UndoResult } from './repair/executor/undo.js';
export type { StoreOptions } from './store/layout.js';
export type { OffsetCheck } from './store/offset-check.js';
export type { Progress } from './store/scan/options.js';
export { openStore, type MessagesOptions, type Store, type UnitsOptions } from './store/store.js';
export { verify, type DelayLevelStatus, type VerifyOptions, type VerifyReport } from './verify/verify.js';
