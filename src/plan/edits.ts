import path from 'node:path';
import type { Ownership } from '../formats/journal.js';
import { decodeSegmentName } from '../formats/segment-name.js';
import { storePath, type StoreLayout } from '../store/layout.js';
import { isDirectory, listNames, statOf } from '../store/read.js';
import { listSegments, type Patch, type Segment } from '../store/segment-set.js';
import { excerpt } from '../text/wording.js';
import { DatabaseDraft } from './database-draft.js';
import { FileDraft, type Content, type Edit } from './file-draft.js';
import { lstatOf, ownershipOf, stateOf } from './path-state.js';
import { refusal } from './refusal.js';
import { say } from '../formats/voice.js';

/**
 * Collects what a plan will change, without changing it. Paths are relative to the store, or absolute in a log folder
 * outside it. A later call on a path builds on the earlier ones.
 */
export class Edits {
  private readonly byPath = new Map<string, Edit | FileDraft>();
  private readonly children = new Map<string, Set<string>>();
  private topicFolders: TopicFolders | undefined;

  private readonly databases = new Map<string, DatabaseDraft>();
  private readonly unsettled = new Set<DatabaseDraft>();

  constructor(readonly root: string) {}

  /** The RocksDB database in this folder, for changes to its entries. Ask anew for each later change. */
  database(folder: string): DatabaseDraft {
    const draft = this.databases.get(folder) ?? new DatabaseDraft(this.root, folder);
    this.databases.set(folder, draft);
    this.unsettled.add(draft);
    return draft;
  }

  /** Does nothing if the file has this content already. */
  write(file: string, content: () => Uint8Array): void {
    const bytes = content();
    this.begin(file, bytes.length, { chunks: () => [content()] }).settle(bytes);
  }

  /** A file that is too large or too slow to make while planning. `chunks` is called once, when the plan is applied. */
  create(file: string, size: number, chunks: () => Iterable<Uint8Array>): void {
    this.begin(file, size, { chunks, isDeferred: true }).mtimeMs = this.timeIfLogFile(file);
  }

  /** Changes parts of a file, and gives it this size. It is created if absent. A second call adds to the first. */
  patch(file: string, size: number, patches: readonly Patch[]): void {
    this.patchAt(file, size, patches, () => this.timeIfLogFile(file));
  }

  /** Writes what `patchLog` has laid over the log. */
  patchLog({ log: { segments } }: StoreLayout): void {
    for (const { path: file, start, size, patches } of segments)
      if (patches) this.patchAt(storePath(this.root, file), size, patches, () => timeAmong(segments, start));
  }

  /** Takes a file or a whole folder into quarantine. */
  remove(file: string): void {
    this.removeChildren(file);
    const before = stateOf(this.resolve(file));
    if (before.type === 'absent') this.byPath.delete(file);
    else this.set(file, { path: file, before, after: { type: 'absent' } });
  }

  has(file: string): boolean {
    return this.byPath.has(file) || this.databases.has(file);
  }

  /** Parents first. */
  list(): Edit[] {
    for (const draft of this.unsettled) draft.settle(this);
    this.unsettled.clear();
    return [...this.byPath.values()]
      .flatMap((entry) => (entry instanceof FileDraft ? (entry.settle() ?? []) : entry))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private patchAt(file: string, size: number, patches: readonly Patch[], timeIfNew: () => number | undefined): void {
    let draft = this.byPath.get(file);
    if (!(draft instanceof FileDraft)) {
      const stats = draft ? undefined : statOf(this.resolve(file));
      draft = this.begin(file, stats?.isFile() ? stats.size : 0, draft && { chunks: () => [] });
      if (!stats?.isFile()) draft.mtimeMs = timeIfNew();
    }
    draft.patch(size, patches);
    // Another file's bytes are hashed now, so that the executor notices if they change.
    if (patches.some(({ source }) => source && 'file' in source)) draft.settle();
  }

  private begin(file: string, size: number, content: Content | undefined): FileDraft {
    const parent = this.ensureFolder(path.dirname(file));
    this.removeChildren(file);
    const draft = new FileDraft(file, this.resolve(file), size, { ...parent, mode: parent.mode & 0o666 }, content);
    this.set(file, draft);
    return draft;
  }

  private removeChildren(dir: string): void {
    const onDisk = lstatOf(this.resolve(dir))?.isDirectory() ? listNames(this.resolve(dir)) : [];
    const planned = this.children.get(dir) ?? [];
    for (const child of new Set([...onDisk.map((name) => `${dir}/${name}`), ...planned])) this.remove(child);
  }

  /** A new folder takes after its parent, and one that was to go stays. Returns the folder's ownership. */
  private ensureFolder(dir: string): Ownership {
    const absolute = this.resolve(dir);
    const planned = this.byPath.get(dir);
    if (!planned && isDirectory(absolute)) return ownershipOf(statOf(absolute)!);
    const ownership = this.ensureFolder(path.dirname(dir));
    const before = stateOf(absolute);
    if (before.type === 'directory') {
      this.byPath.delete(dir);
      return ownershipOf(statOf(absolute)!);
    }
    this.set(dir, { path: dir, before, after: { type: 'directory', ...ownership } });
    return ownership;
  }

  private set(file: string, entry: Edit | FileDraft): void {
    (this.topicFolders ??= new TopicFolders(this.root)).claim(file);
    const dir = path.dirname(file);
    this.byPath.set(file, entry);
    this.children.set(dir, (this.children.get(dir) ?? new Set<string>()).add(file));
  }

  private timeIfLogFile(file: string): number | undefined {
    const start = decodeSegmentName(path.basename(file));
    if (start === undefined || file.startsWith('consumequeue')) return undefined;
    return timeAmong(listSegments([path.dirname(this.resolve(file))]).segments, start);
  }

  private resolve(file: string): string {
    return path.resolve(this.root, file);
  }
}

/**
 * The time for a new log file. Retention stops at the first file that is too young, and with the next file's time this
 * one neither holds that one up nor expires before its messages are due to. A new last file gets the present time.
 */
function timeAmong(segments: readonly Segment[], start: number): number | undefined {
  for (const { path: file } of segments.filter((segment) => segment.start > start)) {
    const stats = statOf(file);
    if (stats?.isFile()) return stats.mtimeMs;
  }
  return undefined;
}

const IN_TOPIC_FOLDER = /^((?:batch)?consumequeue(?:_ext)?)\/([^/]+)/;

const fold = (name: string) => name.normalize('NFC').toLowerCase();

/**
 * The topics whose folders a plan changes. To a broker `Orders` and `orders` are two topics, but on Windows and macOS
 * they have one folder, so that a rebuild of one would overwrite the other.
 */
export class TopicFolders {
  /** By queue folder, and then by folded name. Undefined where the file system tells the names apart. */
  private readonly spellings: Map<string, Map<string, string>> | undefined;

  constructor(private readonly root: string) {
    this.spellings = ignoresCase(root) ? new Map() : undefined;
  }

  /** Refuses if this path would land in the folder of another topic. */
  claim(file: string): void {
    const [, folder, topic] = IN_TOPIC_FOLDER.exec(file) ?? [];
    if (!this.spellings || folder === undefined || topic === undefined) return;
    let known = this.spellings.get(folder);
    if (!known) {
      known = new Map(listNames(path.join(this.root, folder)).map((name) => [fold(name), name]));
      this.spellings.set(folder, known);
    }
    const other = known.get(fold(topic)) ?? topic;
    if (other.normalize('NFC') !== topic.normalize('NFC')) {
      const message = say(
        `The topics ${excerpt(other)} and ${excerpt(topic)} have one folder on this disk, which ignores case. Repair the store on a disk that tells them apart, as Linux does.`,
        `在这块不区分大小写的磁盘上，Topic ${excerpt(other)} 和 ${excerpt(topic)} 共用一个目录。请在区分大小写的磁盘上修复，例如 Linux 的。`,
      );
      throw refusal('topics-share-folder', message);
    }
    known.set(fold(topic), other);
  }
}

function ignoresCase(root: string): boolean {
  const names = listNames(root);
  const unlisted = names.map((name) => name.toUpperCase()).filter((name) => !names.includes(name));
  return unlisted.some((name) => statOf(path.join(root, name)));
}
