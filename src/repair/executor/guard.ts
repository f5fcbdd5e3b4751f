import fs from 'node:fs';
import path from 'node:path';
import { MqstoreError } from '../../formats/errors.js';
import { findAnyBroker, whyBrokerMayHide } from '../../store/broker-presence.js';
import { errnoOf, ifPossible } from '../../store/errors.js';
import { BLOCKING_LINK, listRepairIds, parkedLocks, REPAIRS_DIR, startsAreBlocked } from '../../store/journals.js';
import type { StoreLayout } from '../../store/layout.js';
import { isMac } from '../../store/platform.js';
import { isDirectory, listNames, statOf } from '../../store/read.js';
import { isDiskFull, type Disk } from './disk.js';
import { tryLock } from './file-lock.js';
import { lstatOf } from '../../plan/path-state.js';
import { refusal, RefusalError } from '../../plan/refusal.js';
import { option, say, type Said } from '../../formats/voice.js';

export interface GuardOptions {
  /** Your word that no broker runs, for where nothing can tell. It never overrides a broker that we can see. */
  brokerIsStopped?: boolean;
}

const { O_CREAT, O_NOFOLLOW, O_RDWR } = fs.constants;

const STOP_IT = say(
  `Stop the broker and whatever restarts it, then try again. ${option('--dry-run')} works meanwhile.`,
  '请停掉 Broker 和会自动拉起它的守护程序，再试一次。在此期间可以使用 --dry-run。',
);
const VOUCH = say(
  `Make sure that no broker runs or is starting on this store, then add ${option('--broker-is-stopped')}.`,
  '请确认没有 Broker 在这份存储上运行或启动，然后加上 --broker-is-stopped。',
);

/** The file that a broker would have open: `lock`, or the one that an interrupted repair has moved aside. */
function findLockFile(root: string): string {
  const lock = path.join(root, 'lock');
  if (!startsAreBlocked(root) && statOf(lock)) return lock;
  const parked = listRepairIds(root).flatMap((id) => parkedLocks(root, id));
  return parked.findLast((file) => statOf(file)) ?? lock;
}

/** What the user must be told where a broker that is starting could not be seen. */
export function doubtAboutBroker({ root }: StoreLayout): Said | undefined {
  const reason = whyBrokerMayHide(findLockFile(root));
  return reason === undefined
    ? undefined
    : say(
        `A broker that is starting cannot be seen here: ${reason}. ${VOUCH}`,
        `在这里无法发现正在启动的 Broker：${reason}。${VOUCH}`,
      );
}

/** Refuses if a broker can be seen. It takes no lock and writes nothing. */
export function refuseUnderBroker(layout: StoreLayout, ownFd?: number): void {
  const broker = findAnyBroker(layout, findLockFile(layout.root), ownFd);
  if (!broker) return;
  const who =
    broker.pid === undefined
      ? say('a process, perhaps in another container,', '某个进程（可能在另一个容器中）')
      : say(`process ${broker.pid}`, `进程 ${broker.pid}`);
  throw refusal(
    'broker-running',
    say(
      `A broker is running or starting on this store: ${who} ${broker.evidence}. ${STOP_IT}`,
      `有 Broker 正在这份存储上运行或启动：${who} ${broker.evidence}。${STOP_IT}`,
    ),
  );
}

/**
 * Keeps brokers and other repairs out. Holding the lock is not enough: a broker runs its recovery first and asks for
 * the lock afterwards. It does open `lock` before anything else, and gives up if that is a folder.
 */
export class Guard {
  private readonly lockFile: string;
  private readonly mutexFile: string;
  private lockFd: number | undefined;
  private mutexFd: number | undefined;
  private isBlocking = false;

  private constructor(
    readonly layout: StoreLayout,
    private readonly disk: Disk,
    private readonly options: GuardOptions,
  ) {
    this.lockFile = path.join(layout.root, 'lock');
    this.mutexFile = path.join(layout.root, `${REPAIRS_DIR}-mutex`);
  }

  /** Runs `work` while we hold the broker's lock and no other repair runs. */
  static async hold<T>(
    layout: StoreLayout,
    disk: Disk,
    options: GuardOptions,
    work: (guard: Guard) => T | Promise<T>,
  ): Promise<T> {
    const guard = new Guard(layout, disk, options);
    try {
      guard.takeLock();
      guard.takeMutex();
      return await work(guard);
    } finally {
      guard.release();
    }
  }

  /** Moves the lock file aside, and puts something in its place that cannot be opened. That outlasts this process. */
  blockStarts(repairId: string): void {
    if (this.isBlocking) return;
    const { disk, lockFile } = this;
    const [inFolder, atTop] = parkedLocks(this.layout.root, repairId);
    // A linked folder may be on another disk, and a relative link leads elsewhere from another folder.
    const hasLink = [lockFile, path.join(this.layout.root, REPAIRS_DIR)].some((each) =>
      lstatOf(each)?.isSymbolicLink(),
    );
    const parked = isDirectory(path.dirname(inFolder)) && !hasLink && !lstatOf(atTop) ? inFolder : atTop;
    try {
      if (statOf(lockFile)?.isFile()) disk.rename(lockFile, parked);
      if (!startsAreBlocked(this.layout.root)) this.putObstacle();
    } catch (error) {
      // It has made a new file, or has the old one open, which Windows then does not move.
      if (!['EEXIST', 'EBUSY'].includes(errnoOf(error) ?? '')) throw error;
      throw refusal(
        'broker-running',
        say(
          `A broker began to start on this store just now. ${STOP_IT}`,
          `刚刚有 Broker 开始在这份存储上启动。${STOP_IT}`,
        ),
      );
    }
    disk.flush(this.layout.root);
    // One that opened the file since we last looked has it open still.
    refuseUnderBroker(this.layout, this.lockFd);
    this.isBlocking = true;
  }

  allowStarts(repairId: string): void {
    const { disk, lockFile } = this;
    this.isBlocking = false;
    if (startsAreBlocked(this.layout.root)) disk.remove(lockFile);
    for (const parked of parkedLocks(this.layout.root, repairId)) {
      if (lstatOf(parked) && !lstatOf(lockFile)) disk.rename(parked, lockFile);
      else if (lstatOf(parked)) disk.remove(parked);
    }
    disk.flush(this.layout.root);
  }

  /** A folder takes a block on ext4. A short link does not. */
  private putObstacle(): void {
    try {
      this.disk.makeFolder(this.lockFile);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      if (!isDirectory(this.lockFile)) this.disk.makeSymlink(this.lockFile, BLOCKING_LINK);
    }
  }

  private takeLock(): void {
    refuseUnderBroker(this.layout);
    if (statOf(this.lockFile)?.isFile()) {
      // A user who may not write to it is told whose it is, and is not asked to vouch.
      fs.accessSync(this.lockFile, fs.constants.W_OK);
      // A shared lock refuses the broker's just as well, and with a descriptor for writing we would pass for a broker.
      this.lockFd = fs.openSync(this.lockFile, 'r');
      if (this.test(this.lockFd, true) === 'busy')
        throw refusal(
          'broker-running',
          say(`A broker holds the lock of this store. ${STOP_IT}`, `有 Broker 持有这份存储的锁。${STOP_IT}`),
        );
    }
    const doubt = this.options.brokerIsStopped ? undefined : doubtAboutBroker(this.layout);
    if (doubt !== undefined) throw refusal('lock-untestable', doubt);
  }

  /** The file stays empty, so that it takes no block. Where there are no locks, its size is the holder's pid. */
  private takeMutex(): void {
    const fd = this.openMutex();
    try {
      const outcome = this.test(fd);
      const { ino, size } = fs.fstatSync(fd);
      // The last holder unlinks the file, and we may have opened it just before that.
      const isOurs = outcome !== 'busy' && statOf(this.mutexFile)?.ino === ino;
      if (!isOurs || (outcome === 'untested' && isRunning(size))) throw repairRunning();
      this.mutexFd = fd;
      this.disk.own(this.mutexFile, this.disk.fileOwnership);
      if (outcome === 'untested') fs.ftruncateSync(fd, process.pid);
    } finally {
      if (this.mutexFd === undefined) fs.closeSync(fd);
    }
  }

  private openMutex(): number {
    try {
      return fs.openSync(this.mutexFile, O_RDWR | O_CREAT | O_NOFOLLOW);
    } catch (cause) {
      if (!isDiskFull(cause)) throw cause;
      // XFS sets aside a few hundred KiB for any new name, and without one we cannot keep a broker out.
      const message = say(
        `The disk of ${this.layout.root} is too full even for an empty file. Free 1 MiB there, or an inode, then run the command again. Nothing was changed.`,
        `${this.layout.root} 所在的磁盘太满，连空文件都无法创建。请腾出 1 MiB 空间或一个 inode，再运行一次该命令。没有做任何修改。`,
      );
      throw new MqstoreError('disk-full', message, { cause });
    }
  }

  private test(fd: number, shared = false): 'taken' | 'busy' | 'untested' {
    const outcome = tryLock(fd, shared);
    if (outcome === 'taken' || outcome === 'busy') return outcome;
    // Whoever holds the lock has the file open, and `takeLock` deals with those. lsof knows nothing of a network disk.
    if (this.options.brokerIsStopped || (outcome === 'unsupported' && !isMac())) return 'untested';
    throw refusal(
      'lock-untestable',
      say(`The broker's lock cannot be tested here. ${VOUCH}`, `在这里无法检测 Broker 的锁。${VOUCH}`),
    );
  }

  private release(): void {
    // A mutex file that stays behind does no harm, so a failure here must not hide the one that brought us here.
    if (this.mutexFd !== undefined) ifPossible(() => this.disk.remove(this.mutexFile));
    const dir = path.join(this.layout.root, REPAIRS_DIR);
    if (ifPossible(() => isDirectory(dir) && listNames(dir).length === 0)) ifPossible(() => fs.rmdirSync(dir));
    for (const fd of [this.mutexFd, this.lockFd]) if (fd !== undefined) fs.closeSync(fd);
  }
}

function repairRunning(): RefusalError {
  return refusal(
    'repair-running',
    say(
      'Another repair or undo is running on this store. Wait for it to end.',
      '另一次修复或撤销正在这份存储上运行。请等它结束。',
    ),
  );
}

function isRunning(pid: number): boolean {
  if (!(pid > 0 && pid < 2 ** 31)) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) === 'EPERM';
  }
}
