import { InvalidArgumentError, Option, type Command } from 'commander';
import { once } from 'node:events';
import { asText } from '../../formats/safe-text.js';
import { dumpBatches } from '../../inspect/dump/dump.js';
import type { OwedSummary } from '../../inspect/dump/entries.js';
import { FATES, type DumpOptions } from '../../inspect/dump/options.js';
import { identifyFile } from '../../store/lone-file.js';
import { NO_FILE } from '../../store/segment-set.js';
import { count, size } from '../../text/wording.js';
import { parseZone, type Zone } from '../../text/zone.js';
import { chooseStore, describeChoice } from '../choose-store.js';
import { parseCount, parseWhole } from '../numbers.js';
import { clearProgress, withProgress } from '../progress.js';
import { DumpTable, jsonLine } from '../render/dump.js';
import { addStoreFlags, EXIT, surveyOptions, type Session, type StoreFlags } from '../session.js';
import { Lines } from '../terminal.js';
import { parseSpan } from '../time.js';
import { toExactJson } from '../../formats/exact-json.js';
import { DumpSummary, SOURCES } from '../render/dump-summary.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

/** The other filters have the names and the values that the library takes. */
interface Flags extends StoreFlags, Omit<DumpOptions, 'since' | 'until'> {
  queue?: number;
  body: boolean;
  since?: string;
  until?: string;
}

const HELP = helpOf(
  say(
    `A record must pass every filter given. Records come in log order, oldest first.
Notes, such as on damage that was stepped over, go to stderr.`,
    `记录必须满足所有给出的过滤条件。记录按 CommitLog 的顺序输出，最早的在前。
提示信息（例如跳过了损坏处）输出到 stderr。`,
  ),
  `
  mqstore dump /data/store --topic orders --since 2h --limit 20
  mqstore dump /data/store --topic orders --queue 3 --from-queue-offset 1500
  mqstore dump /data/store --owed-to billing --json > billing.jsonl
  mqstore dump /data/store --undelivered --fate skipped
  mqstore dump /data/store --duplicates --no-body
  mqstore dump ./00000000001073741824 --key order-4711`,
);

export function addDump(program: Command, session: Session): void {
  const command = program
    .command('dump')
    .description(
      say('show or export the records of a store, or of one of its files', '查看或导出存储或其中某个文件的记录'),
    )
    .argument(
      '[store-or-file]',
      say(
        'a store folder, or one of its files (default: here, ./store or ~/store)',
        '存储目录，或其中的一个文件（默认：当前目录、./store 或 ~/store）',
      ),
    )
    .option(
      '--topic <name>',
      say(
        'stored under this topic; with --undelivered, bound for it',
        '存放在该 Topic 下；与 --undelivered 同用时，指投递目标',
      ),
      onlyOne,
    )
    .option(
      '--queue <id>',
      say(
        'in the queue with this id; with --undelivered, bound for it',
        '位于该编号的队列；与 --undelivered 同用时，指投递目标',
      ),
      (id, earlier?: number) => Number(parseWhole(onlyOne(id, earlier))),
    )
    .option('--tag <tag>', say('with this tag', '带有该 Tag'), onlyOne)
    .option('--key <key>', say('with this key or UNIQ_KEY', '带有该 Key 或 UNIQ_KEY'), onlyOne)
    .option(
      '--since <time>',
      say(
        'stored at or after: 2h, "2025-03-01 14:30:00" or ISO 8601',
        '存储时间不早于：2h、"2025-03-01 14:30:00" 或 ISO 8601',
      ),
    )
    .option('--until <time>', say('stored at or before', '存储时间不晚于'))
    .option(
      '--from-offset <n>',
      say(
        'from this physical offset: a byte of the log, also with --queue',
        '从该物理偏移量开始：即 CommitLog 中的字节位置，与 --queue 同用时也是',
      ),
      parseWhole,
    )
    .option(
      '--from-queue-offset <n>',
      say(
        'with --topic and --queue: from this offset of that queue, as a consumer counts',
        '与 --topic 和 --queue 同用：从该队列的这个位点开始',
      ),
      parseWhole,
    )
    .option('--limit <n>', say('stop after this many', '输出这么多条后停止'), parseCount)
    .option(
      '--unconsumed-by <group>',
      say('what this group has yet to consume, by its saved offsets', '按已保存的位点，该消费组尚未消费的消息'),
      onlyOne,
    )
    .option(
      '--undelivered',
      say(
        'delayed messages and retries that are pending, stuck or skipped',
        '待投递、卡住或被跳过的延迟消息和重试消息',
      ),
    )
    .addOption(
      new Option(
        '--fate <fate>',
        say('with --undelivered, only those', '与 --undelivered 同用：只看这种状态的'),
      ).choices(FATES),
    )
    .option(
      '--owed-to <group>',
      say(
        'all that this group has yet to get: also what is parked, in flight or in a transaction',
        '该消费组尚未收到的全部消息：包括延迟中的、POP 未 ACK 的和事务未结束的',
      ),
      onlyOne,
    )
    .option(
      '--duplicates',
      say(
        'records that give consumers a message again, by topic and cause',
        '会让消费者重复收到消息的记录，按 Topic 和原因列出',
      ),
    )
    .option('--follow', say('go on as the broker writes, until Ctrl-C', '随着 Broker 的写入持续输出，直到按下 Ctrl-C'))
    .option('--no-body', say('leave the bodies out', '不输出消息体'))
    .option('--json', say('print one JSON line a record, with its whole body', '每条记录输出一行 JSON，含完整的消息体'))
    .option(
      '--tz <zone>',
      say(
        'the zone of the times shown and typed, such as Asia/Shanghai or +08:00',
        '显示和输入时间所用的时区，例如 Asia/Shanghai 或 +08:00',
      ),
    );
  // Before its options are parsed, since that can fail too.
  program.hook('preSubcommand', (_, chosen) => void (session.printsLines = chosen === command));
  addStoreFlags(command)
    .addHelpText('after', HELP)
    .action((given: string | undefined, flags: Flags) => {
      const zone = parseZone(flags.tz);
      const options = { ...flags, ...surveyOptions(flags), ...parseSpan(flags, zone), queueId: flags.queue };
      return runDump(session, given, options, zone);
    });
}

/** Otherwise the last would win, and what the others name would be left out without a word. */
function onlyOne(value: string, earlier?: unknown): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give it only once.');
  return value;
}

const DAMAGES_SHOWN = 10;

async function runDump(
  session: Session,
  given: string | undefined,
  options: DumpOptions & { body: boolean },
  zone: Zone,
): Promise<void> {
  const chosen = chooseStore(given, options.conf, false);
  const { path } = chosen;
  session.known = { store: path };
  const kind = identifyFile(path)?.kind ?? 'store';
  const writer = new LineWriter(process.stdout);
  const notes = new Notes();
  const table = session.json ? undefined : new DumpTable(zone, options.body);
  const summary = new DumpSummary(kind, path, options);
  try {
    if (table) writer.add(asText(`${SOURCES[kind].title}: ${describeChoice(chosen)}`));
    await writer.flush();
    await withProgress(async (onProgress) => {
      const { onNote, onDamage } = notes;
      const onSummary = (owed: OwedSummary) => (summary.owed = owed);
      for await (const batch of dumpBatches(path, { ...options, onProgress, onNote, onDamage, onSummary })) {
        if (process.stdout.isTTY) clearProgress();
        // One at a time, since a small record can inflate to a long line.
        if (!table) for (const entry of batch) if (writer.add(jsonLine(entry, options.body))) await writer.flush();
        for (const line of table?.lines(batch) ?? []) writer.add(line);
        await writer.flush();
        summary.add(batch);
      }
    });
    notes.finish();
    if (table && kind !== 'checkpoint') for (const line of summary.lines()) writer.add(asText(line));
    if (!table && summary.owed) writer.add(toExactJson({ summary: summary.owed }));
    await writer.flush();
    const onStderr = [
      !table && (summary.owed ?? options.duplicates) ? summary.lines() : [],
      summary.leftOut(!table) ?? [],
    ];
    for (const line of onStderr.flat()) new Lines(process.stderr).line(line);
  } catch (error) {
    if (!(error instanceof OutputFailure)) throw error;
    if (error.isClosedPipe) return;
    new Lines(process.stderr).paragraph('mqstore: ', error.message);
    session.exitCode = EXIT.couldNotRun;
  } finally {
    writer.close();
  }
}

/** What goes to stderr, so that stdout holds the records alone. */
class Notes {
  private places = 0;
  private bytes = 0;
  private lacksFiles = false;

  readonly onNote = (note: string): void => {
    clearProgress();
    new Lines(process.stderr).notes(note);
  };

  readonly onDamage: DumpOptions['onDamage'] = ({ physicalOffset, length, cause }) => {
    this.bytes += length;
    this.lacksFiles ||= cause === NO_FILE;
    if (++this.places <= DAMAGES_SHOWN)
      this.onNote(`Stepped over ${size(length)} at physical offset ${physicalOffset}: ${cause}.`);
  };

  finish(): void {
    if (this.places === 0) return;
    const advice = this.lacksFiles ? ' If the log has another folder, give --conf or --log-dir.' : '';
    this.onNote(
      `${size(this.bytes)} of the log could not be read, in ${count(this.places, 'place')}. Any records there are left out.${advice}`,
    );
  }
}

/** Output is gathered up to this many characters. */
const FULL = 1 << 16;

/** Writes many lines to a stream in few calls, and no faster than its reader takes them. */
export class LineWriter {
  private pending = '';
  private failure: Error | undefined;
  private readonly onError = (error: Error) => (this.failure ??= error);

  constructor(private readonly stream: NodeJS.WritableStream) {
    stream.on('error', this.onError);
  }

  /** True if it is time to `flush`. */
  add(line: string): boolean {
    this.pending += `${line}\n`;
    return this.pending.length >= FULL;
  }

  /** Rejects with an `OutputFailure` if the stream has failed. */
  async flush(): Promise<void> {
    const text = this.pending;
    this.pending = '';
    // Node takes a short write to a file for a whole one. A second write is what shows that the disk is full.
    for (const part of text === '' ? [] : [text.slice(0, -1), '\n']) {
      if (!this.failure && !this.stream.write(part)) await once(this.stream, 'drain').catch(this.onError);
    }
    if (this.failure) throw new OutputFailure(this.failure);
  }

  close(): void {
    this.stream.off('error', this.onError);
  }
}

class OutputFailure extends Error {
  /** The reader has gone, as `head` does. */
  readonly isClosedPipe: boolean;

  constructor({ code, message }: NodeJS.ErrnoException) {
    const isFull = code === 'ENOSPC' || code === 'EDQUOT';
    super(`Cannot write the output: ${isFull ? 'the disk is full' : message}. What was written is incomplete.`);
    this.isClosedPipe = code === 'EPIPE';
  }
}
