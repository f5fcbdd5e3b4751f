import { spawn } from 'node:child_process';
import { once } from 'node:events';

import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { BIN } from '../../support/cli.js';
import { sample as sampleAt, scratch } from '../../support/fixtures.js';
import { SMALL_FILES, writeConf } from '../harness/settings.js';
import { networkOf } from '../harness/tools.js';

export function newStore(settings) {
  const node = sampleAt(scratch());
  writeConf(node, { ...SMALL_FILES, ...settings });
  return node;
}

/** Starts the built CLI in the network of a name server. `ended` resolves with its `status`, `json` and `output`. */
export function startResend({ pid }, file, flags = [], env = {}) {
  const words = [process.execPath, BIN, 'resend', file, '--namesrv', '127.0.0.1:9876', '--json', ...flags];
  const [command, ...args] = [...networkOf(pid), ...words];
  const child = spawn(command, args, { env: { ...process.env, ...env } });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]).then(
    ([stdout, stderr, [status]]) => ({ status, json: stdout && JSON.parse(stdout), output: stdout + stderr }),
  );
  return { child, ended };
}

/** Resolves with the report of a run that must succeed. */
export async function resend(network, file, ...flags) {
  const { status, json, output } = await startResend(network, file, flags).ended;
  expect(status, output).toBe(0);
  return json;
}

export const repeatsIn = (keys) => keys.length - new Set(keys).size;
