// What has been sent. The first line names the job. Each further one has a change in the number of sends that are
// without an answer, and then the numbers of the export's lines that are stored. A send is written down before it is made.

import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { MqstoreError } from '../formats/errors.js';
import { parseJson } from '../formats/exact-json.js';
import { refusal } from '../plan/refusal.js';
import { tryLock } from '../repair/executor/file-lock.js';
import { errnoOf, ifPresent, onFile } from '../store/errors.js';
import { option, say } from '../formats/voice.js';

const VERSION = 1;
const SYNC_EVERY_MS = 1000;
const MAX_LINE_NUMBER = 2 ** 31;

/** What must stay the same for lines that were sent to count as sent. */
export interface Job {
  digest: string;
  nameServers: string[];
  group: string | null;
  topicMap: [string, string][];
}

export class ProgressFile {
  /** Sends that have got no answer. */
  unanswered = 0;
  private bits = new Uint8Array(1024);
  private job: Partial<Job> | undefined;
  private size = 0;
  private fd: number | undefined;
  private waiting = { change: 0, lines: '' };
  private flushed: Promise<void> | undefined;
  private syncedAt = performance.now();

  /** Only reads. */
  constructor(readonly path: string) {
    const bytes = ifPresent(() => onFile(path, () => fs.readFileSync(path))) ?? Buffer.alloc(0);
    // A kill may have cut the last line. Its sends were not made, and its answers then count as missing.
    for (let end; (end = bytes.indexOf('\n', this.size)) >= 0; this.size = end + 1) {
      const line = bytes.toString('utf8', this.size, end).trim();
      if (this.job) this.replay(line);
      else this.job = this.jobIn(line);
    }
    if (!this.job && bytes.length > 0 && bytes[0] !== 0x7b) throw this.foreign();
  }

  has(line: number): boolean {
    return ((this.bits[line >> 3] ?? 0) & (1 << (line & 7))) !== 0;
  }

  /** Throws unless the file is new, or is of this job. */
  check({ digest, nameServers, group, topicMap }: Job): void {
    const { job } = this;
    if (!job) return;
    const other =
      job.digest !== digest
        ? say('another export, or this one before it was changed', '另一个导出文件（或它被修改之前）')
        : job.group !== group || JSON.stringify(job.topicMap) !== JSON.stringify(topicMap)
          ? say(`another ${option('--group')} or ${option('--topic-map')}`, '另一组 --group 或 --topic-map')
          : !nameServers.some((address) => job.nameServers?.includes(address)) &&
            say(
              `another cluster, ${job.nameServers?.join(';') ?? ''}. If that is the same one, add its address to ${option('--namesrv')}`,
              `另一个集群 ${job.nameServers?.join(';') ?? ''}（如果是同一个集群，请把它的地址加到 --namesrv）`,
            );
    if (!other) return;
    const message = say(
      `${this.path} has the progress of ${other}. To send everything from the start, name a new file with ${option('--progress', 'progressFile')}.`,
      `${this.path} 记录的进度属于${other}。要从头全部发送，请用 --progress 指定一个新文件。`,
    );
    throw refusal('progress-mismatch', message);
  }

  /** Takes the file for this run. */
  open(job: Job): void {
    try {
      this.fd = fs.openSync(this.path, 'a+');
    } catch (error) {
      if (!errnoOf(error)) throw error;
      const message = `Cannot write ${this.path} (${errnoOf(error)!}). Name another place with ${option('--progress', 'progressFile')}.`;
      throw new MqstoreError('no-access', message, { cause: error });
    }
    // What follows the last whole line has no line end. Anything else was written since we read the file.
    const rest = Buffer.alloc(Math.max(0, fs.fstatSync(this.fd).size - this.size));
    const isBusy = tryLock(this.fd) === 'busy';
    if (!isBusy) fs.readSync(this.fd, rest, 0, rest.length, this.size);
    if (isBusy || rest.includes('\n'))
      throw refusal(
        'resend-running',
        say(
          `Another resend is using ${this.path}. Wait until it has ended.`,
          `另一个 resend 正在使用 ${this.path}。请等它结束。`,
        ),
      );
    fs.truncateSync(this.path, this.size);
    if (!this.job) this.write(JSON.stringify({ mqstoreResend: VERSION, ...job }));
  }

  /** Resolves once that is in the file. All that happens in one turn of the event loop shares one write. */
  note(change: number, storedLine?: number): Promise<void> {
    this.unanswered += change;
    this.waiting.change += change;
    if (storedLine !== undefined) this.waiting.lines += ` ${storedLine}`;
    return (this.flushed ??= setImmediate().then(() => {
      const { change, lines } = this.waiting;
      [this.waiting, this.flushed] = [{ change: 0, lines: '' }, undefined];
      this.write(`${change}${lines}`);
    }));
  }

  close(): void {
    if (this.fd === undefined) return;
    fs.fdatasyncSync(this.fd);
    fs.closeSync(this.fd);
  }

  private write(line: string): void {
    onFile(this.path, () => {
      fs.appendFileSync(this.fd!, `${line}\n`);
      if (performance.now() - this.syncedAt < SYNC_EVERY_MS) return;
      fs.fdatasyncSync(this.fd!);
      this.syncedAt = performance.now();
    });
  }

  private jobIn(line: string): Partial<Job> {
    const header = Object(parseJson(line)) as Partial<Job> & { mqstoreResend?: unknown };
    if (header.mqstoreResend !== VERSION || !Array.isArray(header.nameServers)) throw this.foreign();
    return header;
  }

  private replay(text: string): void {
    // A power cut can leave zeros for what was not synced. Those lines are sent again.
    if (text.includes('\0')) return;
    const [change = NaN, ...lines] = text.split(' ').map(Number);
    if (!Number.isInteger(change) || !lines.every((line) => line > 0 && line < MAX_LINE_NUMBER)) throw this.foreign();
    this.unanswered += change;
    for (const line of lines) {
      if (line >> 3 >= this.bits.length) this.bits = Buffer.concat([this.bits], (line >> 3) * 2);
      this.bits[line >> 3]! |= 1 << (line & 7);
    }
  }

  private foreign(): MqstoreError {
    const message = `${this.path} is damaged, or is no progress file of this release. With another ${option('--progress', 'progressFile')}, everything is sent from the start.`;
    return new MqstoreError('progress-invalid', message);
  }
}
