// Asks Linux whether a file is open for writing. It refuses a read lease on such a file, in whichever container the
// writer is, and /proc shows only the processes of our own.
import fs from 'node:fs';
import os from 'node:os';
import { ifPossible } from './errors.js';
import { loadLibc } from './libc.js';
import { openForReading } from './open-files.js';

/** Why the kernel gave no answer. */
export type NoLease = 'not-local' | 'no-addon' | 'not-owner' | 'no-leases';

const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0];

/**
 * Elsewhere a lease says nothing of another host or of the far side of a virtual machine, and NFS and SMB refuse one
 * on a file that nobody uses.
 */
const LOCAL_FILE_SYSTEMS = Object.values({
  ext: 0xef53,
  xfs: 0x58465342,
  btrfs: 0x9123683e,
  zfs: 0x2fc12fc1,
  f2fs: 0xf2f52010,
  bcachefs: 0xca451a4e,
  tmpfs: 0x01021994,
  ramfs: 0x858458f6,
  overlay: 0x794c7630,
});

export function isLocal(file: string): boolean {
  return LOCAL_FILE_SYSTEMS.includes((ifPossible(() => fs.statfsSync(file).type) ?? 0) >>> 0);
}

/** Whether any process, this one included, has the file open for writing or mapped from such a descriptor. */
export function hasWriter(file: string): boolean | NoLease {
  if (!isLocal(file)) return 'not-local';
  const libc = loadLibc();
  if (!libc) return 'no-addon';
  const fd = ifPossible(() => openForReading(file));
  if (fd === undefined) return 'not-owner';
  try {
    const { EACCES, EAGAIN } = os.constants.errno;
    // Whoever opens the file under our lease sends us SIGIO, which would kill us. SIGURG is ignored.
    if (libc.fcntl(fd, F_SETSIG, os.constants.signals.SIGURG) !== 0) return 'no-leases';
    const lease = () => libc.fcntl(fd, F_SETLEASE, F_RDLCK);
    let errno = lease();
    // A lease takes the file's owner, or CAP_LEASE, which Docker does not give to root.
    if (errno === EACCES && process.geteuid?.() === 0) errno = libc.asUser(fs.fstatSync(fd).uid, lease);
    if (errno === 0 || errno === EAGAIN) return errno === EAGAIN;
    return errno === EACCES ? 'not-owner' : 'no-leases';
  } finally {
    // This ends the lease. A broker that opens the file meanwhile waits only until here.
    fs.closeSync(fd);
  }
}
