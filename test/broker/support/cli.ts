import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';

const BIN = fileURLToPath(new URL('../../../bin/mqstore.js', import.meta.url));

/** The exit status of a writing command that has refused, and left the store untouched. */
export const REFUSED = 3;

/** Runs a command of the built CLI on a sample. Resolves with its exit `status`, its `json`, and all its `output`. */
export function mqstore(command, sample, ...flags) {
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [BIN, command, sample.store, '--json', ...flags], (error, stdout, stderr) => {
      const output = stdout + stderr;
      try {
        resolve({ status: error ? (error.signal ?? error.code) : 0, json: JSON.parse(stdout), output });
      } catch {
        reject(new Error(`mqstore ${command} printed no JSON. Has \`npm run build\` been run?\n${output}`));
      }
    });
  });
}

/** Runs `repair-delay`, which must succeed. It may find nothing to do: a lost cursor of 0 is no loss. */
export async function repair(sample, ...flags) {
  const { status, output } = await mqstore('repair-delay', sample, ...flags);
  expect(status, output).toBe(0);
}
