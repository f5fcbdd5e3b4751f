import { expect } from 'vitest';
import { run } from '../../support/cli.js';

/** The exit status of a writing command that has refused, and left the store untouched. */
export const REFUSED = 3;

/** Runs a command of the built CLI on a sample. Resolves with its exit `status`, its `json`, and all its `output`. */
export async function mqstore(command, sample, ...flags) {
  const { status, json, stdout, stderr } = await run([command, sample.store, '--json', ...flags]);
  return { status, json, output: stdout + stderr };
}

/** Runs `repair-delay`, which must succeed. It may find nothing to do: a lost cursor of 0 is no loss. */
export async function repair(sample, ...flags) {
  const { status, output } = await mqstore('repair-delay', sample, ...flags);
  expect(status, output).toBe(0);
}
