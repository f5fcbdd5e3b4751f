import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { keepingFilesOpen } from '../../src/store/open-files.js';
import { readBytes } from '../../src/store/read.js';
import { open } from '../support/samples.js';

function setUp(count) {
  const { store } = open('stalled-4.5.2');
  const files = Array.from({ length: count }, (_, i) => path.join(store, `${i}`));
  files.forEach((file, i) => fs.writeFileSync(file, Uint8Array.of(i, i + 100)));
  const [opens, closes] = [vi.spyOn(fs, 'openSync'), vi.spyOn(fs, 'closeSync')];
  onTestFinished(() => vi.restoreAllMocks());
  return {
    files,
    opened: () => opens.mock.calls.length,
    held: () => opens.mock.calls.length - closes.mock.calls.length,
  };
}

test('a few files stay open for the work, and none after it, also if it fails', async () => {
  const { files, opened, held } = setUp(20);
  const work = async () => {
    for (const position of [0, 1, 0]) expect(readBytes(files[7], position, 1)[0]).toBe(7 + 100 * position);
    expect(opened()).toBe(1);
    await Promise.resolve();
    expect(files.map((file) => readBytes(file, 0, 1)[0])).toEqual([...files.keys()]);
    expect(held()).toBe(4);
    throw new Error('failed');
  };
  await expect(keepingFilesOpen(work)).rejects.toThrow('failed');
  expect(held()).toBe(0);
});

test('other work at the same time sees a file that was replaced', async () => {
  const { files } = setUp(2);
  const working = keepingFilesOpen(async () => readBytes(files[0], 0, 1));
  fs.renameSync(files[1], files[0]);
  expect(readBytes(files[0], 0, 1)[0]).toBe(1);
  await working;
});
