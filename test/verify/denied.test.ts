import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { verify } from '../../src/index.js';
import { overwrite } from '../support/damage/common.js';
import { effort } from '../support/effort.js';
import { faults, inLog, open } from '../support/samples.js';

const IS_ROOT = process.getuid?.() === 0;

function owned(name) {
  const copy = open(name);
  if (IS_ROOT) execFileSync('chown', ['-R', '65534:0', path.dirname(copy.dir)]);
  return copy;
}

async function verifyWithout(copy, file) {
  const { mode } = fs.statSync(copy.file(file));
  fs.chmodSync(copy.file(file), 0);
  if (IS_ROOT) process.seteuid(65534);
  try {
    return await verify(copy.store, copy.options);
  } finally {
    if (IS_ROOT) process.seteuid(0);
    fs.chmodSync(copy.file(file), mode);
  }
}

const SAMPLES = [
  'healthy-5.3.3',
  'rocksdb-5.3.3',
  'dledger-4.9.7',
  'killed-4.9.7',
  'controller-5.3.3',
  'pop-5.3.3',
  'batch-5.3.3',
  'tiered-compacted-5.3.3',
  'bitmaps-4.9.7',
  'light-5.3.3',
];

test.each(SAMPLES.slice(0, process.env.CASES ? undefined : effort(1, 4)))(
  'no file of %s that may not be read is taken for damage',
  async (name) => {
    const copy = owned(name);
    const known = [
      ...faults(await verify(copy.store, copy.options)),
      'error file-unreadable',
      'error store-not-writable',
      'warning store-not-writable',
    ];
    const files = fs
      .readdirSync(copy.store, { recursive: true })
      .filter((file) => !/consumequeue\w*\/.*\/[1-9]/.test(file));
    const wrong = [];
    for (const file of files) {
      const report = await verifyWithout(copy, file).catch((error) => void wrong.push(`${file}: ${error.message}`));
      if (!report) continue;
      wrong.push(
        ...faults(report)
          .filter((code) => !known.includes(code))
          .map((code) => `${file}: ${code}`),
      );
      const isSaid = faults(report).includes('error file-unreadable');
      if (isSaid ? report.forecast.safe : /^(commitlog|config\/topics.json$|dledger-n0\/data)/.test(file))
        wrong.push(`${file}: not told`);
    }
    expect(wrong).toEqual([]);
  },
);

test('the rest of the store is still checked', async () => {
  const stalled = owned('stalled-4.5.2');
  const report = await verifyWithout(stalled, 'consumequeue/orders/1');
  expect(report.findings[0]).toMatchObject({ code: 'file-unreadable', file: 'consumequeue/orders/1' });
  expect(report.findings.find(({ level }) => level === 3)).toMatchObject({
    code: 'delay-offset-beyond-queue',
    command: undefined,
  });

  const holed = owned('healthy-4.9.7');
  overwrite(...inLog(holed, holed.records()[5].commitLogOffset), [1, 2, 3, 4]);
  expect(faults(await verifyWithout(holed, 'commitlog/00000000000000131072'))).toContain('error commitlog-damaged');
  await expect(verifyWithout(holed, '.')).rejects.toMatchObject({ code: 'no-access' });
});
