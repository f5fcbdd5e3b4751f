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

/** Runs `repair-delay`, which must have something to do and do it. */
export async function repair(sample, ...flags) {
  const { status, json, output } = await mqstore('repair-delay', sample, ...flags);
  expect({ status, applied: json.applied }, output).toEqual({ status: 0, applied: true });
}
