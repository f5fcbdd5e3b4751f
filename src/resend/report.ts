/** What `resend` has done, or with `dryRun` would do. Times are Unix milliseconds. */
export interface ResendReport {
  /** Nothing stands in the way, and no message has to wait for a later run. */
  ok: boolean;
  file: string;
  progressFile: string;
  dryRun: boolean;
  /** By this run, and by earlier ones with this progress file. */
  sent: number;
  sentBefore: number;
  /** Still to be sent. */
  left: number;
  /** Sends that got no answer, in any run, and were made again. The broker may have stored both. */
  possibleRepeats: number;
  /** Of the messages that this run sends, how many their consumers may have got before the export was made. */
  possiblyConsumed: number;
  topics: ResendTopic[];
  leftOut: { reason: LeftOutReason; messages: number; message: string }[];
  /** With any of these, nothing is sent. */
  problems: { code: ResendProblemCode; message: string }[];
  notes: string[];
}

/** Messages that take the same way. */
export interface ResendTopic {
  /** As consumers will see it. */
  topic: string;
  /** The group that alone gets them. Null if all do. */
  group: string | null;
  /** The topic, or a retry topic of that group. */
  sentTo: string;
  brokers: string[];
  messages: number;
  /** Those that are not yet due. */
  delayed: number;
  bytes: number;
  /** Of their store times. */
  oldest: number;
  newest: number;
}

export type LeftOutReason =
  | 'lost'
  | 'not-a-message'
  | 'same-message'
  | 'ended'
  | 'transaction'
  | 'other-group'
  | 'still-parked'
  | 'too-far-ahead';

export type ResendProblemCode = 'topic-missing' | 'message-too-large' | 'group-unreachable';

/** Each follows a number of lines. */
export const LEFT_OUT: Record<LeftOutReason, string> = {
  lost: 'for messages that were lost, or for placeholders. The export has no sound copy.',
  'not-a-message': "for raw bytes, ranges of offsets, or the broker's own records.",
  'same-message': 'for copies and retries of a message that an earlier line has.',
  ended: 'for timers that were cancelled, or transactions that have ended.',
  transaction: 'for transactions that may still be rolled back. --open-transactions sends those that are open.',
  'other-group': 'for retries and dead letters of other groups.',
  'still-parked':
    'for messages that still wait on that very broker. It delivers them itself, after a repair if they are stuck.',
  'too-far-ahead': 'for messages that are due later than the broker can delay one. Run this again nearer their time.',
};
