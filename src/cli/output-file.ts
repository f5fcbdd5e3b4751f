import fs from 'node:fs';
import path from 'node:path';
import { badOption, MqstoreError } from '../formats/errors.js';
import { decodeSegmentName } from '../formats/segment-name.js';
import { errnoOf, ifPossible, passingOverDenied } from '../store/errors.js';
import { readLayout, type StoreLayout, type StoreOptions } from '../store/layout.js';
import { listNames, statOf } from '../store/read.js';

const MAX_LINKS = 40;

const CAUSES: Record<string, string> = {
  ENOENT: 'its folder does not exist',
  ENOTDIR: 'its folder does not exist',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EROFS: 'the file system is read-only',
  ENAMETOOLONG: 'the name is too long',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk is full',
};

/** What a file is for, in the words of a refusal. */
interface Purpose {
  flag: string;
  noun: 'page' | 'digest' | 'metrics';
  example: string;
}

/** The file that `--html`, `--digest` or `--metrics` names. No other is written without a plan, so it is never in a store. */
export class OutputFile {
  readonly path: string;
  /** With every link followed. */
  private readonly target: string;

  /** Refuses now what `write` could not do, so that nobody waits for a scan in vain. */
  constructor(
    private readonly purpose: Purpose,
    given: string,
    store: string,
    options: StoreOptions,
  ) {
    if (given === '' || given.startsWith('-')) {
      throw badOption(`${purpose.flag} needs the name of a file, such as ${purpose.example}.`);
    }
    this.path = path.resolve(given);

    this.target = this.attempt(() => this.resolve(given));
    const findHome = () => brokerFolderOver(path.dirname(this.target), readLayout(store, options));
    // `verify` goes on past what it may not read.
    const home = purpose.noun === 'metrics' ? passingOverDenied(new Map(), findHome) : findHome();
    if (home !== undefined) this.refuse(`it would be inside ${home}, and one stray file among a broker's can stop it`);
    this.attempt(() => {
      if (statOf(this.target)) fs.accessSync(this.target, fs.constants.W_OK);
      this.withDraft('', () => undefined);
    });
  }

  /** The file is afterwards either the whole text or what it was before. */
  write(text: string): void {
    this.attempt(() => this.withDraft(text, (draft) => fs.renameSync(draft, this.target)));
  }

  /** Leaves `..` to the system, for which it leads out of a link's target. Follows a link to a file yet to be made. */
  private resolve(given: string): string {
    // A rename would put the file in place of a device or a pipe.
    if (statOf(given)?.isFile() === false || /[\\/]$/.test(given))
      this.refuse('it is a folder or a device, not a file');
    let file = given;
    for (let links = 0; links < MAX_LINKS; links++) {
      const dir = fs.realpathSync.native(path.dirname(file));
      file = path.join(dir, path.basename(file));
      if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
      const next = fs.readlinkSync(file);
      file = path.isAbsolute(next) ? next : dir + path.sep + next;
    }
    this.refuse('its links form a loop');
  }

  private withDraft(text: string, use: (draft: string) => void): void {
    const draft = path.join(path.dirname(this.target), `.mqstore-${Math.random().toString(36).slice(2)}.tmp`);
    // A file that was kept private stays so when it is written again.
    const fd = fs.openSync(draft, 'wx', statOf(this.target)?.mode);
    try {
      try {
        fs.writeFileSync(fd, text);
        fs.fsyncSync(fd);
      } finally {
        fs.closeSync(fd);
      }
      use(draft);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }

  private attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      const errno = errnoOf(error);
      if (errno === undefined) throw error;
      this.refuse(CAUSES[errno] ?? (error as Error).message, error);
    }
  }

  private refuse(reason: string, cause?: unknown): never {
    const { flag, noun } = this.purpose;
    const message = `Cannot write the ${noun} to ${this.path}: ${reason}. Give ${flag} another path.`;
    throw new MqstoreError(`cannot-write-${noun}`, message, { cause });
  }
}

/** The folder of the broker's that `dir` is or lies in. Any part of a store may be a link or a mount of another disk. */
function brokerFolderOver(dir: string, { root, logDirs, queues, settings }: StoreLayout): string | undefined {
  const lineage = new Set<string | undefined>();
  for (let each = dir, last = ''; each !== last; [last, each] = [each, path.dirname(each)]) lineage.add(identity(each));
  lineage.delete(undefined);
  const topics = path.join(root, 'consumequeue');
  const { storePathRootDir = [], storePathCommitLog = [], readOnlyCommitLogStorePaths = [] } = settings;
  const folders = [
    root,
    ...logDirs,
    ...[root, topics].flatMap((parent) => listNames(parent).map((name) => path.join(parent, name))),
    ...[...queues.values()].map((queue) => queue.dir),
    // On a copy, these are the original's.
    ...[storePathRootDir, storePathCommitLog, readOnlyCommitLogStorePaths].flat(),
  ];
  const known = folders.find((folder) => lineage.has(identity(folder)));
  if (known !== undefined) return known;
  // A log folder that nobody has named shows by its files.
  return ifPossible(() => listNames(dir))?.some((name) => decodeSegmentName(name) !== undefined) ? dir : undefined;
}

function identity(dir: string): string | undefined {
  const stats = ifPossible(() => fs.statSync(dir, { bigint: true }));
  return stats && `${stats.dev}:${stats.ino}`;
}
