// What every runner does with a case: make the damaged copy, and work out the command lines.
import { open } from '../support/samples.js';

/** Flags that describe the store, and so go to every command on it. Each takes a value. */
const STORE_FLAGS = ['--conf', '--log-dir', '--role', '--broker-version'];

/** A field that may be given as a function. */
export const valueOf = (field, ...args) => (typeof field === 'function' ? field(...args) : field);

/** An undamaged copy of the case's sample. */
export const openSample = ({ sample }, release = '4.9.7') => open(sample ?? `healthy-${release}`);

/** The argument lists of a case, for a copy that has been damaged. */
export function commandsOf({ command = 'repair', flags = [], before = [] }, copy) {
  const own = valueOf(flags, copy);
  const logDirs = (copy.options.logDirs ?? []).flatMap((dir) => ['--log-dir', dir]);
  const line = (name, ...rest) => [name, copy.store, ...logDirs, ...rest];
  const storeFlags = own.flatMap((flag, i) => (STORE_FLAGS.includes(flag) ? [flag, own[i + 1]] : []));
  return {
    line,
    verify: line('verify', ...storeFlags),
    before: valueOf(before, copy).map((args) => line(...args)),
    repair: line(command, ...own),
  };
}
