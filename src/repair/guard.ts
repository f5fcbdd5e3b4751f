import fs from 'node:fs';
import path from 'node:path';
import { findAnyBroker } from '../store/broker-presence.js';
import { errnoOf, ifPossible } from '../store/errors.js';
import { REPAIRS_DIR } from '../store/journals.js';
import type { StoreLayout } from '../store/layout.js';
import { isDirectory, statOf } from '../store/read.js';
import type { Disk } from './disk.js';
import { tryLock } from './file-lock.js';
import { RefusalError } from './refusal.js';

export interface GuardOptions {
  /** Your word that no broker runs, for where its lock cannot be tested. It never overrides a broker that we can see. */
  brokerIsStopped?: boolean;
}

const STOP_IT = 'Stop the broker and whatever restarts it, then try again. --dry-run works meanwhile.';

/** Refuses if a broker can be seen. It takes no lock and writes nothing. */
export function refuseUnderBroker(
  layout: StoreLayout,
  lockFile = path.join(layout.root, 'lock'),
  ownFd?: number,
): void {
  const broker = findAnyBroker(layout, lockFile, ownFd);
  if (!broker) return;
  const who = broker.pid === undefined ? 'a process' : `process ${broker.pid}`;
  throw new RefusalError(
    'broker-running',
    `A broker is running or starting on this store: ${who} ${broker.evidence}. ${STOP_IT}`,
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
    private readonly layout: StoreLayout,
    private readonly disk: Disk,
    private readonly options: GuardOptions,
  ) {
    this.lockFile = path.join(layout.root, 'lock');
    this.mutexFile = path.join(layout.root, REPAIRS_DIR, 'mutex');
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

  /** Moves the lock file into a repair's folder, and puts a folder in its place. That outlasts this process. */
  blockStarts(repairDir: string): void {
    if (this.isBlocking) return;
    const parked = path.join(repairDir, 'lock');
    if (statOf(this.lockFile)?.isFile()) this.disk.rename(this.lockFile, parked);
    try {
      this.disk.makeFolder(this.lockFile);
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error;
      throw new RefusalError('broker-running', `A broker began to start on this store just now. ${STOP_IT}`);
    }
    // One that opened the file since we last looked has it open still.
    refuseUnderBroker(this.layout, parked, this.lockFd);
    this.isBlocking = true;
  }

  allowStarts(repairDir: string): void {
    this.isBlocking = false;
    const parked = path.join(repairDir, 'lock');
    if (isDirectory(this.lockFile)) this.disk.remove(this.lockFile);
    if (statOf(parked) && !statOf(this.lockFile)) this.disk.rename(parked, this.lockFile);
  }

  private takeLock(): void {
    refuseUnderBroker(this.layout);
    if (!statOf(this.lockFile)?.isFile()) return;
    this.lockFd = fs.openSync(this.lockFile, 'r+');
    if (this.test(this.lockFd) === 'busy') {
      throw new RefusalError('broker-running', `A broker, or another repair, holds the lock of this store. ${STOP_IT}`);
    }
  }

  private takeMutex(): void {
    this.disk.makeFolder(path.dirname(this.mutexFile));
    const fd = fs.openSync(this.mutexFile, fs.constants.O_RDWR | fs.constants.O_CREAT | fs.constants.O_NOFOLLOW);
    try {
      const outcome = this.test(fd);
      // The last holder unlinks the file, and we may have opened it just before that.
      const isOurs = outcome !== 'busy' && statOf(this.mutexFile)?.ino === fs.fstatSync(fd).ino;
      if (!isOurs || (outcome === 'unknown' && isRunning(Number(fs.readFileSync(fd, 'utf8'))))) {
        throw new RefusalError(
          'repair-running',
          'Another repair or undo is running on this store. Wait for it to end.',
        );
      }
      this.mutexFd = fd;
      this.disk.own(this.mutexFile, this.disk.fileOwnership);
      if (outcome === 'unknown') fs.writeSync(fd, String(process.pid).padEnd(16), 0);
    } finally {
      if (this.mutexFd === undefined) fs.closeSync(fd);
    }
  }

  private test(fd: number): ReturnType<typeof tryLock> {
    const outcome = tryLock(fd);
    if (outcome !== 'unknown' || this.options.brokerIsStopped) return outcome;
    const message =
      "The broker's lock cannot be tested here. Make sure that the broker is stopped, then add --broker-is-stopped.";
    throw new RefusalError('lock-untestable', message);
  }

  private release(): void {
    // A mutex file that stays behind does no harm, so a failure here must not hide the one that brought us here.
    if (this.mutexFd !== undefined) ifPossible(() => this.disk.remove(this.mutexFile));
    const dir = path.dirname(this.mutexFile);
    ifPossible(() => fs.rmdirSync(dir));
    for (const fd of [this.mutexFd, this.lockFd]) if (fd !== undefined) fs.closeSync(fd);
  }
}

function isRunning(pid: number): boolean {
  if (!(pid > 0)) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) === 'EPERM';
  }
}
