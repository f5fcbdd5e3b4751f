import fs from 'node:fs';
import path from 'node:path';
import { errnoOf } from './errors.js';
import type { StoreLayout } from './layout.js';
import { hasWriter, isLocal, type NoLease } from './lease.js';
import { isMac, isWindows, openAloneOnce, outwaitScanners } from './platform.js';
import { findHolderInProc, findUserInProc, type BrokerSighting } from './proc.js';
import { readBytes, statOf } from './read.js';
import { say } from '../formats/voice.js';

const HAS_IT_OPEN = say('has the lock file open', '打开了 lock 文件');

/**
 * Looks for a broker without touching its lock: even a shared lock would refuse a broker that is starting. Finding
 * none proves nothing.
 */
export function findRunningBroker(lockFile: string): BrokerSighting | undefined {
  // Windows lets nobody read a byte that another handle has locked.
  if (isWindows()) return ifBusy(lockFile, () => readBytes(lockFile, 0, 1), say('holds the lock', '持有锁'));
  // lsof is slow, a lease takes an addon, and a broker that runs has made `abort`.
  const abort = statOf(path.join(path.dirname(lockFile), 'abort'));
  if (isMac()) return abort && findWithLsof(lockFile, ['-a', '-c', 'java']);
  return findHolderInProc(lockFile) ?? (abort && findByLease(lockFile));
}

/**
 * Also finds a broker that is still recovering, and so holds no lock yet: it has `lock` open from the start, and then
 * maps the log. `ownFd` is the descriptor through which we hold the lock ourselves. It must be a read-only one.
 */
export function findAnyBroker(layout: StoreLayout, lockFile: string, ownFd?: number): BrokerSighting | undefined {
  if (isMac()) return findWithLsof(lockFile, []);
  if (!isWindows()) {
    // Someone may have removed `lock` under the broker, to get a second one started.
    const mapped = [path.join(layout.root, 'checkpoint'), ...layout.log.segments.slice(-1).map((last) => last.path)];
    return (
      findHolderInProc(lockFile) ??
      findUserInProc(layout, lockFile) ??
      findByLease(lockFile) ??
      mapped
        .map((file) => findByLease(file, say(`has ${file} open for writing`, `以写方式打开了 ${file}`)))
        .find(Boolean)
    );
  }
  // Windows would report our own handle. It does not let us move a file that Java has open, which is test enough.
  if (ownFd !== undefined) return undefined;
  return findRunningBroker(lockFile) ?? ifBusy(lockFile, () => outwaitScanners(() => openAloneOnce(lockFile)));
}

const REASONS: Record<NoLease, string> = {
  'not-local': say(
    'the store is on a file system that another host or virtual machine may share',
    '存储所在的文件系统可能与其他主机或虚拟机共享',
  ),
  'no-addon': say('the optional package koffi does not load', '可选依赖 koffi 无法加载'),
  'not-owner': say(
    'only the owner of the lock file, or root, can ask who has it open',
    '只有 lock 文件的属主或 root 才能查询谁打开了它',
  ),
  'no-leases': say('this system grants no file leases', '这个系统不提供文件租约'),
};

/** Why `findAnyBroker` may miss a broker that is starting. Undefined if it cannot. */
export function whyBrokerMayHide(lockFile: string): string | undefined {
  if (isWindows()) return undefined;
  if (!isMac() && !isLocal(path.dirname(lockFile))) return REASONS['not-local'];
  const stats = statOf(lockFile);
  // A broker makes the file before it does anything else.
  if (!stats?.isFile()) return undefined;
  if (isMac()) return [0, stats.uid].includes(process.geteuid?.() ?? -1) ? undefined : REASONS['not-owner'];
  const answer = hasWriter(lockFile);
  return typeof answer === 'string' ? REASONS[answer] : undefined;
}

function findByLease(file: string, evidence = HAS_IT_OPEN): BrokerSighting | undefined {
  return statOf(file)?.isFile() && hasWriter(file) === true ? { pid: undefined, evidence } : undefined;
}

function ifBusy(lockFile: string, call: () => unknown, evidence = HAS_IT_OPEN): BrokerSighting | undefined {
  try {
    if (fs.statSync(lockFile).isFile()) call();
  } catch (error) {
    if (!errnoOf(error)) throw error;
    if (errnoOf(error) === 'EBUSY') return { pid: undefined, evidence };
  }
  return undefined;
}

function findWithLsof(lockFile: string, filter: string[]): BrokerSighting | undefined {
  if (!statOf(lockFile)?.isFile()) return undefined;
  const { stdout } = process
    .getBuiltinModule('node:child_process')
    .spawnSync('lsof', ['-t', ...filter, '--', lockFile], {
      // The system's own, also where PATH lacks /usr/sbin, as under cron.
      env: { PATH: '/usr/sbin:/usr/bin' },
      timeout: 20_000,
    }) as { stdout: Buffer | null };
  const pid = (stdout?.toString().match(/^\d+$/gm) ?? []).map(Number).find((each) => each !== process.pid);
  return pid === undefined ? undefined : { pid, evidence: HAS_IT_OPEN };
}
