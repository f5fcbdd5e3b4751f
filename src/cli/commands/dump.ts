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

/** The other filters have the names and the values that the library takes. */
interface Flags extends StoreFlags, Omit<DumpOptions, 'since' | 'until'> {
  queue?: number;
  body: boolean;
  since?: string;
  until?: string;
}

const HELP = `
A record must pass every filter given. Records come in log order, oldest first.
Notes, such as on damage that was stepped over, go to stderr.

Examples:
  mqstore dump /data/store --topic orders --since 2h --limit 20
  mqstore dump /data/store --topic orders --queue 3 --from-queue-offset 1500
  mqstore dump /data/store --owed-to billing --json > billing.jsonl
  mqstore dump /data/store --undelivered --fate skipped
  mqstore dump /data/store --duplicates --no-body
  mqstore dump ./00000000001073741824 --key order-4711`;

export function addDump(program: Command, session: Session): void {
  const command = program
    .command('dump')
    .description('show or export the records of a store, or of one of its files')
    .argument(
      '[store-or-file]',
      'a store folder, or one log, queue, index or checkpoint file (default: here, ./store or ~/store)',
    )
    .option('--topic <name>', 'stored under this topic; with --undelivered, bound for it', onlyOne)
    .option('--queue <id>', 'in the queue with this id; with --undelivered, bound for it', (id, earlier?: number) =>
      Number(parseWhole(onlyOne(id, earlier))),
    )
    .option('--tag <tag>', 'with this tag', onlyOne)
    .option('--key <key>', 'with this key or UNIQ_KEY', onlyOne)
    .option('--since <time>', 'stored at or after: 2h, "2025-03-01 14:30:00" or ISO 8601')
    .option('--until <time>', 'stored at or before')
    .option('--from-offset <n>', 'from this physical offset: a byte of the log, also with --queue', parseWhole)
    .option(
      '--from-queue-offset <n>',
      'with --topic and --queue: from this offset of that queue, as a consumer counts',
      parseWhole,
    )
    .option('--limit <n>', 'stop after this many', parseCount)
    .option('--unconsumed-by <group>', 'what this group has yet to consume, by its saved offsets', onlyOne)
    .option('--undelivered', 'delayed messages and retries that are pending, stuck or skipped')
    .addOption(new Option('--fate <fate>', 'with --undelivered, only those').choices(FATES))
    .option(
      '--owed-to <group>',
      'all that this group has yet to get: also what is parked, in flight or in a transaction',
      onlyOne,
    )
    .option('--duplicates', 'records that give consumers a message again, by topic and cause')
    .option('--no-body', 'leave the bodies out')
    .option('--json', 'print one JSON line a record, with its whole body')
    .option('--tz <zone>', 'the zone of the times shown and typed, such as Asia/Shanghai or +08:00');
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
