import { AsyncLocalStorage } from 'node:async_hooks';
import { MqstoreError } from '../formats/errors.js';
import { adviseOnDenial } from './owners.js';
import type { ErrorCode } from '../formats/error-codes.js';

export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'syscall' in error ? (error as NodeJS.ErrnoException).code : undefined;
}

/** By path, the errors of what could not be read. */
export type Denied = Map<string, unknown>;

const denials = new AsyncLocalStorage<Denied>();

/** For the whole of `work`, what may not be read is taken for absent, and noted in `denied`. */
export function passingOverDenied<T>(denied: Denied, work: () => T): T {
  return denials.run(denied, work);
}

export const passesOverDenied = (): boolean => denials.getStore() !== undefined;

export const isDenial = (error: unknown): boolean => ['EACCES', 'EPERM'].includes(errnoOf(error) ?? '');

/** The result of `read`, or undefined if what it reads is not there. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ELOOP'].includes(errnoOf(error) ?? '')) return undefined;
    if (isDenial(error) && denials.getStore()?.set((error as NodeJS.ErrnoException).path ?? '', error))
      return undefined;
    throw error;
  }
}

/** The result of `call`, or undefined if the system refuses it for any reason. For calls that we can do without. */
export function ifPossible<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (errnoOf(error)) return undefined;
    throw error;
  }
}

const NO_ACCESS = ['no-access', 'permission denied', "Run mqstore as the broker's user, or as root."] as const;
const IN_USE = 'Close what uses it, such as a broker, an editor, a backup or a virus scanner, then try again.';
/** Windows gives one error for a lack of rights and for a file that is open elsewhere. */
const NO_ACCESS_ON_WINDOWS = [
  'no-access',
  'permission denied, or another program has it open',
  "Close that program, or run mqstore as the broker's user or as an administrator.",
] as const;
const DISK_FULL = ['disk-full', 'the disk is full', 'Free some space there, then run the command again.'] as const;

const CAUSES: Record<string, readonly [code: ErrorCode, cause: string, nextStep: string]> = {
  EACCES: NO_ACCESS,
  EPERM: NO_ACCESS,
  EBUSY: ['io-error', 'another program has it open', IN_USE],
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  EROFS: ['read-only', 'the file system is read-only', 'Mount it for writing, or work on a copy.'],
  EIO: ['io-error', 'the disk reported an I/O error', 'Check the kernel log, and work on a copy on another disk.'],
  EMFILE: ['io-error', 'too many files are open', 'Raise the limit with ulimit -n.'],
};

/** Turns an error of the operating system into one that names the cause and the next step. Others pass unchanged. */
export function explain(error: unknown): unknown {
  const errno = errnoOf(error);
  if (errno === undefined) return error;
  const { syscall = 'use', path, message } = error as NodeJS.ErrnoException;
  const known = CAUSES[errno] === NO_ACCESS && process.platform === 'win32' ? NO_ACCESS_ON_WINDOWS : CAUSES[errno];
  const [code, cause, nextStep] = known ?? ['io-error', message, 'Check that path, then try again.'];
  const advice = (known === NO_ACCESS && path !== undefined && adviseOnDenial(path, syscall)) || nextStep;
  return new MqstoreError(code, `Cannot ${syscall} ${path ?? 'a file'}: ${cause}. ${advice}`, { cause: error });
}

/** Runs the body of a public function, so that it rejects only with errors that callers can act on. */
export async function explained<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw explain(error);
  }
}

/** Calls on a descriptor fail without naming the file. This adds the name. */
export function onFile<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (errnoOf(error)) (error as NodeJS.ErrnoException).path ??= file;
    throw error;
  }
}
