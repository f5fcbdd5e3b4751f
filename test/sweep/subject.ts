// One repair of one store, and the judge of whatever an interruption leaves of it.
import crypto from 'node:crypto';
import fs from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { applyRepair } from '../../src/repair/executor/apply.js';
import { listRepairs, undoRepair } from '../../src/repair/executor/undo.js';
import { verify } from '../../src/verify/verify.js';
import { interceptWrites } from '../support/faulty-disk.js';
import { runInProcess } from '../support/in-process.js';
import { factsOf, Images } from './image.js';
import { Trace } from './trace.js';

/** Runs a command, and returns what it gave to the executor. The test file must spy on `apply.js`. */
export async function planOf(args) {
  applyRepair.mockClear().mockResolvedValueOnce({ applied: false, problems: [] });
  await runInProcess(args);
  const [call] = applyRepair.mock.calls;
  applyRepair.mockReset();
  return call;
}

export class Subject {
  /** How many different states have been judged. */
  readonly seen = new Set();
  broken;
  repaired;
  private readonly images;
  private readonly logDirs;

  /** `args` is the command line that repairs `copy`. */
  constructor(
    readonly copy,
    private readonly args,
  ) {
    this.images = new Images(copy.dir);
    this.logDirs = [copy.file('commitlog'), ...(copy.options?.logDirs ?? [])];
    // So that every run writes the same bytes under the same names.
    vi.useFakeTimers({ toFake: ['Date'] });
    const random = vi.spyOn(crypto, 'randomBytes').mockImplementation((size) => Buffer.alloc(size, 7));
    onTestFinished(() => void (vi.useRealTimers(), random.mockRestore()));
  }

  /** The repair and its undo, each with the image that it starts from and the trace of an undisturbed run. */
  async actions() {
    const [plan, options] = await planOf(this.args);
    const actions = [];
    for (const run of [() => applyRepair(plan, options), () => undoRepair(this.copy.store, this.copy.options)]) {
      const start = this.images.read();
      const trace = new Trace(this.copy.dir, start);
      expect(await this.watch(run, undefined, trace.record)).toMatchObject({ applied: true, problems: [] });
      const facts = this.storeFacts();
      expect(this.storeFacts(trace.imageAfter(Infinity)), 'the trace must lead to what is on disk').toEqual(facts);
      actions.push({ name: actions.length === 0 ? 'repair' : 'undo', run, start, trace, end: facts });
    }
    [this.broken, this.repaired] = actions.map(({ start }) => this.storeFacts(start));
    expect(actions[1].end).toEqual(this.broken);
    return actions;
  }

  /** Runs an action from its start with a fault, and returns its error if it fails. */
  async disturb({ start, run }, fault) {
    this.images.write(start);
    return this.watch(run, fault).then(
      ({ problems }) => expect(problems).toEqual([]) && undefined,
      (error) => error,
    );
  }

  /** Without what belongs to mqstore. */
  storeFacts(image = this.images.read()) {
    const isOurs = (file) => /\/(\.mqstore(?!-tmp)|\.mqstore\/|backups)/.test(file.slice(this.copy.dir.length));
    return factsOf(new Map([...image].filter(([file]) => !isOurs(file))), this.logDirs);
  }

  /** A state must be safe as it is, and lead to the exact bytes both by finishing and by undoing. */
  async judge(label, image = this.images.read()) {
    const key = JSON.stringify(factsOf(image, this.logDirs));
    if (this.seen.has(key)) return;
    this.seen.add(key);
    this.images.write(image);
    await this.expectSafe(label, this.storeFacts(image));
    const undo = ['undo', this.copy.store, ...this.logDirs.slice(1).flatMap((dir) => ['--log-dir', dir])];
    for (const [args, expected] of [
      [this.args, this.repaired],
      [undo, this.broken],
    ]) {
      if (args === undo) this.images.write(image);
      const { output } = await this.watch(() => runInProcess(args));
      const [message, end] = [`${label}, then ${args[0]}:\n${output}`, this.images.read()];
      expect(this.storeFacts(end), message).toEqual(expected);
      expect(
        (await listRepairs(this.copy.store)).map(({ state }) => state),
        message,
      ).not.toContain('interrupted');
      expect(
        [...end.keys()].filter((file) => file.includes('/unexpected')),
        message,
      ).toEqual([]);
    }
  }

  /** Whatever lies between the two states must be reported, and closed to the broker. */
  private async expectSafe(label, facts) {
    const lock = this.copy.file('lock');
    const isOneSide = (...left) =>
      [this.broken, this.repaired].some((side) => {
        const [a, b] = [facts, side].map((each) => Object.entries(each).filter(([file]) => !left.includes(file)));
        return String(a) === String(b);
      });
    if (isOneSide()) return;
    const { findings } = await verify(this.copy.store, { ...this.copy.options, quick: true });
    expect(
      findings.map(({ severity, code }) => `${severity} ${code}`),
      label,
    ).toContain('error repair-interrupted');
    if (!isOneSide(lock)) expect(() => fs.closeSync(fs.openSync(lock, 'a')), label).toThrow();
  }

  private async watch(run, before, after) {
    const restore = interceptWrites((count, name, file, args) => {
      this.images.touched.add(name === 'renameSync' ? args[1] : file);
      before?.(count, name, file, args);
    }, after);
    try {
      return await run();
    } finally {
      restore();
    }
  }
}
