import { explain } from '../../store/errors.js';
import { readLayout, type StoreLayout } from '../../store/layout.js';
import { LogFollower } from '../../store/log/follower.js';
import type { OnDamage } from '../../store/log/part-reader.js';
import { identifyFile, layoutAround, type LoneFile } from '../../store/lone-file.js';
import { Turns } from '../../store/turns.js';
import { duplicatesIn } from './duplicates.js';
import type { DumpEntry } from './entries.js';
import { FURTHER_FILES } from './further-files.js';
import { readGroupOffsets } from './group-offsets.js';
import { doubtAboutOffset, whyNothing } from './hints.js';
import { LogRoute } from './log-route.js';
import { checkOptions, type DumpOptions } from './options.js';
import { OwedExport } from './owed.js';
import { Selection } from './selection.js';
import { checkpointIn, indexEntriesIn, unitsIn } from './small-files.js';
import { undeliveredIn } from './undelivered.js';

/** Entries in runs, each used up before the next. Undefined stands for work that found none, so that the loop can pause. */
type Runs = AsyncIterable<Iterable<DumpEntry | undefined>> | Iterable<DumpEntry | undefined>[];

/** A batch ends at this many bytes of the log, and an entry of another file counts as the second figure. */
const [BATCH_BYTES, ENTRY_BYTES] = [1 << 16, 128];

/**
 * The records of a store or of one log file, in log order, or the entries of another of its files.
 * It reads only as fast as the loop asks, steps over damage, and holds no file once the loop has ended.
 */
export async function* dump(storeOrFile: string, options: DumpOptions = {}): AsyncIterable<DumpEntry> {
  for await (const batch of dumpBatches(storeOrFile, options)) {
    for (const entry of batch) {
      options.signal?.throwIfAborted();
      yield entry;
    }
  }
}

/** The same, several at a time. What has been found is not held back while more is looked for. */
export async function* dumpBatches(storeOrFile: string, options: DumpOptions): AsyncGenerator<DumpEntry[]> {
  try {
    options.signal?.throwIfAborted();
    const file = identifyFile(storeOrFile);
    checkOptions(options, file?.kind ?? 'store');
    if (file && file.kind !== 'log') {
      const read = { queue: unitsIn, index: indexEntriesIn, checkpoint: checkpointIn, ...FURTHER_FILES }[file.kind];
      yield* inBatches([read(file, options)], options);
    } else yield* dumpLog(file ? layoutAround(file) : readLayout(storeOrFile, options), file, options);
  } catch (error) {
    throw explain(error);
  }
}

async function* dumpLog(
  layout: StoreLayout,
  file: LoneFile | undefined,
  options: DumpOptions,
): AsyncGenerator<DumpEntry[]> {
  const note = (text: string | undefined) => text === undefined || options.onNote?.(text);
  note(doubtAboutOffset(layout, options));
  const { unconsumedBy, owedTo } = options;
  const onDamage: OnDamage = ({ start, end, cause }) =>
    options.onDamage?.({ physicalOffset: BigInt(start), length: end - start, cause });
  if (owedTo !== undefined) {
    const owed = new OwedExport(layout, owedTo, options, onDamage);
    const messages = yield* inBatches(owed.runs(), options);
    options.onSummary?.(owed.summarise(messages));
    return;
  }
  const group = unconsumedBy === undefined ? undefined : await readGroupOffsets(layout, unconsumedBy, options);
  const selection = new Selection(layout, options, group);
  const runs = options.undelivered
    ? [await undeliveredIn(layout, selection, onDamage)]
    : options.duplicates
      ? duplicatesIn(layout, selection, onDamage)
      : options.follow
        ? following(layout, selection, onDamage)
        : new LogRoute(layout, selection, onDamage).runs();
  const found = yield* inBatches(runs, options);
  if (found > 0 || options.limit === 0) return;
  const isUnseen = file && options.topic !== undefined;
  const hint = 'Nothing in this file matches. Without --topic it shows the topics that it has.';
  note((await whyNothing(layout, options)) ?? (isUnseen ? hint : undefined));
}

/** The files that the broker has done with are read as fast as ever. */
async function* following(
  layout: StoreLayout,
  selection: Selection,
  onDamage: OnDamage,
): AsyncGenerator<Iterable<DumpEntry | undefined>> {
  const { options } = selection;
  const follower = new LogFollower(
    layout,
    Number(options.fromOffset ?? 0),
    () => readLayout(layout.root, options, layout.conf),
    onDamage,
  );
  yield* new LogRoute(layout, selection, onDamage, follower.start).runs();
  for await (const records of follower.batches(options.signal))
    yield records.map((record) => (selection.passes(record) ? { kind: 'record', record } : undefined));
}

/** Returns how many entries there were. */
async function* inBatches(runs: Runs, { limit = Infinity, signal }: DumpOptions): AsyncGenerator<DumpEntry[], number> {
  if (limit === 0) return 0;
  const turns = new Turns(signal);
  let batch: DumpEntry[] = [];
  let [found, bytes, steps] = [0, 0, 0];
  async function* pause(): AsyncGenerator<DumpEntry[]> {
    if (batch.length > 0) yield batch;
    [batch, bytes] = [[], 0];
    if (turns.isOver) await turns.pass();
  }
  for await (const run of runs) {
    for (const entry of run) {
      if (entry) {
        batch.push(entry);
        bytes += entry.kind === 'record' ? entry.record.totalSize : ENTRY_BYTES;
        if (++found === limit) break;
      }
      if (bytes >= BATCH_BYTES || (++steps % 64 === 0 && turns.isOver)) yield* pause();
    }
    yield* pause();
    if (found === limit) break;
  }
  return found;
}
