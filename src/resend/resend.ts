import { MqstoreError } from '../formats/errors.js';
import { sentences, type Said, say } from '../formats/voice.js';
import { refusal } from '../plan/refusal.js';
import { explained } from '../store/errors.js';
import { statOf } from '../store/read.js';
import { count, duration } from '../text/wording.js';
import { Questions } from './broker-facts.js';
import { Cluster } from './cluster.js';
import { ExportFile } from './export-file.js';
import { Lanes } from './lanes.js';
import { readManifest, shipmentKey, tally, type Manifest } from './manifest.js';
import { checkOptions, type ResendOptions } from './options.js';
import { ProgressFile, type Job } from './progress-file.js';
import { LEFT_OUT, type ResendReport, type ResendTopic } from './report.js';
import { Router, type Destination } from './routing.js';
import { Sender } from './sender.js';
import { Sieve } from './sieve.js';

/** A kill can repeat this many. */
const IN_FLIGHT = 32;
/** So much of the export is read ahead, to find work for other queues. A message counts as at least the second figure. */
const [READ_AHEAD, LEAST_WEIGHT] = [8 << 20, 4096];

/**
 * Sends the messages of an export to a running cluster. It checks the whole file first. A progress file lets a later
 * call send only what is left. This is the only function of mqstore that uses the network.
 */
export function resend(file: string, options: ResendOptions): Promise<ResendReport> {
  return explained(async () => {
    checkOptions(options);
    const stop = new AbortController();
    const abort = () => stop.abort(options.signal?.reason);
    options.signal?.throwIfAborted();
    const cluster = new Cluster(options, stop.signal);
    if (statOf(file)?.isFIFO() ?? file === '-')
      throw new MqstoreError(
        'bad-option',
        'The export is read more than once, so it cannot be a pipe. Save it to a file.',
      );
    const group = options.group === undefined ? '' : `.${options.group.replaceAll('|', '%7C')}`;
    const progress = new ProgressFile(options.progressFile ?? `${file}${group}.progress`);
    options.signal?.addEventListener('abort', abort);
    try {
      return await new Run(new ExportFile(file, stop.signal), options, cluster, progress, stop).run();
    } finally {
      options.signal?.removeEventListener('abort', abort);
      cluster.close();
      progress.close();
    }
  });
}

class Run {
  private readonly sieve;
  private readonly questions;
  private readonly router;
  private readonly sender;
  private readonly destinations = new Map<string, Destination>();

  constructor(
    private readonly file: ExportFile,
    private readonly options: ResendOptions,
    private readonly cluster: Cluster,
    private readonly progress: ProgressFile,
    private readonly stop: AbortController,
  ) {
    this.sieve = new Sieve(options);
    this.questions = new Questions(cluster);
    this.router = new Router(this.questions, options);
    this.sender = new Sender(cluster, this.questions, progress, options, stop.signal);
  }

  async run(): Promise<ResendReport> {
    const { file, options, progress, router, sender } = this;
    const manifest = await readManifest(file, this.sieve, progress);
    const topicMap = Object.entries(options.topicMap ?? {}).sort();
    const job: Job = {
      digest: file.digest,
      nameServers: this.cluster.nameServers,
      group: options.group ?? null,
      topicMap,
    };
    progress.check(job);
    for (const [key, shipment] of manifest.shipments) {
      const destination = await router.destinationOf(shipment);
      if (destination.isStillParked) tally(manifest.leftOut, 'still-parked', shipment.messages);
      else this.destinations.set(key, destination);
    }
    const plan = this.reportOn(manifest);
    if (options.dryRun) return plan;
    const [problem] = plan.problems;
    if (problem)
      throw refusal(
        problem.code,
        sentences(
          ...plan.problems.map(({ message }) => message as Said),
          say('Nothing was sent.', '没有发送任何消息。'),
        ),
      );
    if (plan.left > 0) progress.open(job);
    options.onPlan?.(plan);
    if (plan.left === 0) return plan;

    await this.sendAll(manifest, plan.left);
    const { reason } = this.stop.signal as { reason: unknown };
    if (reason instanceof MqstoreError && reason !== options.signal?.reason)
      reason.message += ` ${count(sender.sent, 'message')} of ${plan.left} got through. Run the same command again to send the rest.`;
    this.stop.signal.throwIfAborted();
    if (sender.latest >= 2000) router.notes.add(`Delayed messages come up to ${duration(sender.latest)} late.`);
    return this.reportOn(manifest);
  }

  /** A failure aborts `stop`. The sends that are in flight still get their answers. */
  private async sendAll({ leftOut }: Manifest, total: number): Promise<void> {
    const { file, sender, stop } = this;
    const { digest } = file;
    const lanes = new Lanes(IN_FLIGHT, stop);
    try {
      for await (const lines of file.lines()) {
        for (const line of lines) {
          const message = this.sieve.sift(line);
          if (typeof message === 'string' || this.progress.has(message.number)) continue;
          const destination = this.destinations.get(shipmentKey(message));
          if (!destination) continue;
          lanes.add(
            `${destination.topic} ${message.queueId}`,
            Math.max(LEAST_WEIGHT, message.body.length),
            async () => {
              const unsent = await sender.send(message, destination);
              if (unsent > 0) tally(leftOut, 'too-far-ahead', unsent);
              this.options.onProgress?.({ sent: sender.sent, total });
            },
          );
        }
        await lanes.drainTo(READ_AHEAD);
      }
      if (file.digest !== digest)
        throw new MqstoreError('export-invalid', `${file.path} was changed while it was sent.`);
    } catch (error) {
      stop.abort(error);
    }
    await lanes.drainTo(0);
    await sender.noted;
  }

  private reportOn({ shipments, leftOut, sentBefore }: Manifest): ResendReport {
    const { router, progress, sender } = this;
    const topics = new Map<string, ResendTopic>();
    let [total, possiblyConsumed] = [0, 0];
    for (const [key, { topic, group = null, targets }] of this.destinations) {
      const shipment = shipments.get(key)!;
      const sentTo = targets[0]?.sentTo ?? topic;
      const row = topics.get(`${topic} ${sentTo}`) ?? {
        topic,
        group,
        sentTo,
        brokers: [],
        messages: 0,
        delayed: 0,
        bytes: 0,
        oldest: Infinity,
        newest: 0,
      };
      topics.set(`${topic} ${sentTo}`, row);
      for (const sum of ['messages', 'delayed', 'bytes'] as const) row[sum] += shipment[sum];
      [row.oldest, row.newest] = [Math.min(row.oldest, shipment.oldest), Math.max(row.newest, shipment.newest)];
      row.brokers = [...new Set([...row.brokers, ...targets.map(({ route }) => route.broker)])];
      total += shipment.messages;
      possiblyConsumed += shipment.possiblyConsumed;
    }
    return {
      ok: router.problems.size === 0 && !leftOut.has('too-far-ahead'),
      ...{ file: this.file.path, progressFile: progress.path, dryRun: this.options.dryRun ?? false },
      ...{
        sent: sender.sent,
        sentBefore,
        left: total - sender.sent,
        possibleRepeats: progress.unanswered,
        possiblyConsumed,
      },
      topics: [...topics.values()].sort((a, b) => b.messages - a.messages),
      leftOut: [...leftOut].map(([reason, messages]) => ({
        reason,
        messages,
        message: `${count(messages, 'line')} ${LEFT_OUT[reason]}`,
      })),
      problems: [...router.problems.values()],
      notes: [...router.notes],
    };
  }
}
