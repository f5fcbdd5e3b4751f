import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { verify } from '../../src/index.js';
import { faults, inLog, open } from '../support/samples.js';

test('conf paths outside the root stay, and those under it follow the store', async () => {
  const copy = open('two-paths-4.9.7');
  const paths = `/data/store/commitlog,${path.join(copy.dir, 'disk2')}`;
  fs.appendFileSync(copy.conf, `storePathRootDir=/data/store\r\nstorePathCommitLog=${paths}\r\n`);
  const report = await verify(copy.store, { conf: copy.conf });
  expect([faults(report), report.checked.records]).toEqual([[], copy.records().length]);
});

test.each([true, false])('work on a copy never reaches the original (root in the conf: %s)', async (withRoot) => {
  const [original, copy] = [open('healthy-4.9.7'), open('healthy-4.9.7')];
  fs.rmSync(inLog(original, 65536)[0]);
  fs.appendFileSync(
    copy.conf,
    `${withRoot ? `storePathRootDir=${original.store}\n` : ''}storePathCommitLog=${original.file('commitlog')}\n`,
  );
  expect(faults(await verify(copy.store, { conf: copy.conf }))).toEqual([]);
});

test('naming a log folder twice does no harm', async () => {
  const copy = open('two-paths-4.9.7');
  const logDirs = [copy.file('commitlog'), ...copy.options.logDirs, `${copy.options.logDirs[0]}/`];
  expect(faults(await verify(copy.store, { logDirs }))).toEqual([]);
});

test('without its second folder, such a log lacks files and its cursors are not judged', async () => {
  const report = await verify(open('two-paths-4.9.7').store);
  expect(new Set(faults(report))).toEqual(new Set(['error commitlog-file-missing']));
  expect(report.findings[0].remedy).toContain('--log-dir');
  expect(report.notChecked.map(({ part }) => part)).toContain('delay cursors');
});
