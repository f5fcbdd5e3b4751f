// Durations are in milliseconds. Client ids are as the log has them: not safe to print as they are, and nor are the
// sentences that quote them. A time of day is text, as logged, since Kafka's log does not say which zone it is in.

export type KafkaStage = 'requestQueue' | 'local' | 'remote' | 'throttle' | 'responseQueue' | 'send' | 'conversions';

export interface KafkaLatencyReport {
  /** The answer in a sentence or two. */
  summary: string;
  requests: number;
  /** Requests that took `slowMs` or more beyond any wait by design, or that a quota held back. */
  slowRequests: number;
  slowMs: number;
  /** Lines that are neither blank nor a request, and the number of the first. */
  linesNotUnderstood: number;
  firstLineNotUnderstood: number | null;
  firstLogged: string | null;
  lastLogged: string | null;
  /** The one that cost the most time first. */
  bottlenecks: KafkaBottleneck[];
  /** The slow ones first, then by number of requests. So too the clients. */
  apis: (KafkaLatencyRow & { api: string })[];
  /** With `partial`, the client came after the limit on clients, and is counted from its first slow request on. */
  clients: (KafkaLatencyRow & { clientId: string; partial: boolean })[];
  /** The clients beyond that limit, as one. Null if there are none. */
  otherClients: KafkaLatencyRow | null;
  /** What was left out or is in doubt, a sentence or two each. */
  notes: string[];
}

export interface KafkaLatencyRow {
  requests: number;
  slowRequests: number;
  /** `expected`: not slow, and most of the time is a wait by design, such as a long poll. */
  verdict: 'slow' | 'expected' | 'fine';
  /** The stage with the most time; in a slow row, the stage that makes it slow. Null if no time was logged. */
  dominantStage: KafkaStage | null;
  times: Record<KafkaStage | 'total', Percentiles>;
}

/** Percentiles are within 1% of the value at that rank. `max` and `mean` are exact to a microsecond. */
export interface Percentiles {
  p50: number;
  p95: number;
  p99: number;
  max: number;
  mean: number;
}

/** A stage in which requests are slow often enough to matter. */
export interface KafkaBottleneck {
  stage: KafkaStage;
  apis: string[];
  /** The clients that it slows, worst first. Empty if it is spread too thinly to single one out. */
  clients: string[];
  /** Of those APIs' requests, the ones that were slow in this stage. */
  slowRequests: number;
  firstLogged: string | null;
  lastLogged: string | null;
  /** The longest time in this stage, and its line in the log. */
  worst: { ms: number; line: number };
  /** The broker settings or quotas that it points to, likeliest first. Empty if no setting cures it. */
  settings: string[];
  message: string;
  /** Commands and settings are in backticks. */
  advice: string;
}
