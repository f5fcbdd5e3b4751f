// `npm run test:sweep` tries every point of every kind of repair. This is a sample, and what users do in between.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { applyRepair, listRepairs, planDelayRepair, planRepair, undoRepair, verify } from '../../src/index.js';
import { dieAt, planEdits, smallStore } from '../support/edits.js';
import { interceptWrites, systemError } from '../support/faulty-disk.js';
import { refusal, repair } from '../support/repair.js';
import { faults } from '../support/samples.js';
import { tree } from '../support/tree.js';
import { sweep } from '../sweep/faults.js';
import { brokenStore } from '../sweep/small-store.js';
import { Subject } from '../sweep/subject.js';

vi.mock('../../src/repair/executor/apply.js', { spy: true });

const finish = (copy) => repair(copy, { conf: copy.conf });

test('a repair and an undo survive each fault at a few of their writes', async () => {
  const copy = brokenStore();
  await sweep(new Subject(copy, copy.args), 31);
});

test('a disk that is too full for the copies suggests --backup-dir, and keeps no trace', async () => {
  const copy = brokenStore();
  const before = tree(copy.store, { withRepairs: true });
  const restore = interceptWrites((_, name, file) => {
    if (name === 'writeSync' && file.endsWith('pack')) throw systemError('ENOSPC', name, file);
  });
  await expect(finish(copy).finally(restore)).rejects.toThrow(/full.* `backupDir` .* Nothing was changed\.$/);
  expect(tree(copy.store, { withRepairs: true })).toEqual(before);
});

test('the block of a repair that had not begun does not narrow the next plan', async () => {
  const copy = brokenStore();
  const kinds = async () => (await planRepair(copy.store, { conf: copy.conf })).steps.map(({ kind }) => kind);
  fs.writeFileSync(copy.file('checkpoint'), Buffer.alloc(4096));
  const planned = await kinds();
  await dieAt(
    (_, file) => file.endsWith('pack'),
    () => finish(copy),
  );
  expect(planned).toContain('write-checkpoint');
  expect(await kinds()).toEqual(['clear-repair', ...planned]);
});

describe('a repair that died with half its files in place', () => {
  async function halfRepaired() {
    const copy = brokenStore();
    await dieAt(
      (name, file) => name === 'writeSync' && file.startsWith(copy.file('consumequeue')),
      () => finish(copy),
    );
    return copy;
  }

  test('is reported with both commands, and a dry run shows what is left', async () => {
    const copy = await halfRepaired();
    const { remedy, command } = (await verify(copy.store)).findings.find(({ code }) => code === 'repair-interrupted');
    expect([remedy, command]).toEqual([
      expect.stringContaining(`mqstore undo ${copy.store}`),
      `mqstore repair-delay ${copy.store}`,
    ]);
    expect(await planDelayRepair(copy.store)).toMatchObject({
      steps: [{ kind: 'finish-repair' }],
      cost: { recovered: 3 },
      losses: [],
    });
  });

  test('keeps a copy of a file that was edited meanwhile', async () => {
    const copy = await halfRepaired();
    fs.writeFileSync(copy.file('config/delayOffset.json'), 'by hand');
    const { backup } = await finish(copy);
    const [kept] = fs.readdirSync(path.join(backup, 'unexpected'));
    expect(fs.readFileSync(path.join(backup, 'unexpected', kept, 'config/delayOffset.json'), 'utf8')).toBe('by hand');
  });

  test('is set aside if someone lets a broker run, and the store is repaired afresh', async () => {
    const copy = await halfRepaired();
    fs.rmdirSync(copy.file('lock'));
    fs.writeFileSync(copy.file('lock'), 'lock');
    expect((await refusal(copy, () => undoRepair(copy.store))).code).toBe('broker-has-run');
    expect((await finish(copy)).steps[0].kind).toBe('clear-repair');
    expect([faults(await verify(copy.store)), (await listRepairs(copy.store)).map(({ state }) => state)]).toEqual([
      [],
      ['abandoned', 'applied'],
    ]);
  });
});

describe('a blocked start that saves empty tables', () => {
  const OFFSETS = 'config/consumerOffset.json';
  const EMPTY = '{\n\t"offsetTable":{}\n}';
  const wipe = (copy) => ['', '.bak'].forEach((end) => fs.writeFileSync(copy.file(OFFSETS + end), EMPTY));
  const write = (copy, file, text) =>
    applyRepair(planEdits(copy, (edits) => edits.write(file, () => Buffer.from(text))));
  const resume = async (copy) => applyRepair(await planRepair(copy.store));

  describe.each([
    ['while the copies are made', (file) => file.endsWith('pack')],
    ['while the store is changed', (file) => file.endsWith('store/index')],
  ])('%s', (_, isLast) => {
    test.each([
      ['finishing', resume],
      ['undoing', (copy) => undoRepair(copy.store)],
    ])('costs no consumer offset after %s', async (_, recover) => {
      const copy = smallStore();
      const config = tree(copy.file('config'));
      await dieAt(
        (_, file) => isLast(file),
        () => write(copy, 'index/new', 'x'),
      );
      wipe(copy);
      await recover(copy);
      expect([tree(copy.file('config')), fs.statSync(copy.file('lock')).isFile()]).toEqual([config, true]);
    });
  });

  test('makes the next run say that the repair is still to do, if it had not begun', async () => {
    const copy = smallStore();
    await dieAt(
      (_, file) => file.endsWith('pack'),
      () => write(copy, 'index/new', 'x'),
    );
    wipe(copy);
    expect((await resume(copy)).problems).toEqual([expect.stringContaining('Run the command again')]);
  });

  test.each([
    ['emptied', EMPTY, true],
    ['saved in its own way', '{"dataVersion":{"counter":1},"offsetTable":{"orders@g":{"0":5}}}', true],
    ['given another offset', '{"offsetTable":{"orders@g":{0:6}}}', false],
  ])('after a repair: undo of a file that was %s', async (_, text, isUndone) => {
    const copy = smallStore();
    const before = tree(copy.store);
    await write(copy, OFFSETS, '{"offsetTable":{"orders@g":{0:5}}}');
    fs.writeFileSync(copy.file(OFFSETS), text);
    if (isUndone) expect([(await undoRepair(copy.store)).applied, tree(copy.store)]).toEqual([true, before]);
    else expect((await refusal(copy, () => undoRepair(copy.store))).code).toBe('store-changed');
  });
});
