// Picks from the table of cases the cheapest ones that between them have every kind of step and of edit.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { workOf } from '../../src/repair/plan.js';
import { CASES } from '../cases/all.js';
import { commandsOf, openSample } from '../cases/prepare.js';
import { runInProcess } from '../support/in-process.js';
import { sweep } from './faults.js';
import { planOf, Subject } from './subject.js';

/** A store is held in memory, and a few samples have, or get from their repair, a large sparse file. */
const MAX_FILE_SIZE = 64 << 20;
/** Each state of a timer repair has a wheel of 37 MiB to copy and compare, so only every so many calls get the faults. */
const WHEEL_STRIDE = 7;
const STRIDE = Number(process.env.SWEEP_STRIDE ?? 1);

async function damaged(spec) {
  const copy = openSample(spec);
  await spec.damage?.(copy);
  const { before, repair } = commandsOf(spec, copy);
  for (const args of before) await runInProcess(args);
  fs.rmSync(copy.file('.mqstore'), { recursive: true, force: true });
  return { copy, args: repair };
}

function kindOfEdit({ path: file, before, after, ranges }) {
  const resize = before.size < after.size ? ' longer' : before.size > after.size ? ' shorter' : '';
  const place = path.isAbsolute(file) ? ' outside' : '';
  return `${before.type} to ${after.type}${ranges ? ` by ranges${resize}` : ''}${place}`;
}

async function survey(name, spec) {
  const { copy, args } = await damaged(spec);
  const sizes = fs
    .readdirSync(copy.dir, { recursive: true })
    .map((file) => fs.lstatSync(path.join(copy.dir, file)).size);
  const [plan] = (Math.max(...sizes) <= MAX_FILE_SIZE && (await planOf(args))) || [];
  fs.rmSync(copy.dir, { recursive: true });
  const edits = plan && workOf(plan).change?.edits;
  if (!edits || edits.some(({ after }) => after.size > MAX_FILE_SIZE)) return [];
  const features = new Set([args[0], ...plan.steps.map(({ kind }) => kind), ...edits.map(kindOfEdit)]);
  return [{ name, features, cost: 8 + edits.length + sizes.reduce((a, b) => a + b) / 200_000 }];
}

function cover(candidates) {
  const wanted = new Set(candidates.flatMap(({ features }) => [...features]));
  const chosen = [];
  while (wanted.size > 0) {
    const worth = ({ features, cost }) => [...features].filter((each) => wanted.has(each)).length / cost;
    chosen.push(candidates.reduce((best, each) => (worth(each) > worth(best) ? each : best)));
    for (const feature of chosen.at(-1).features) wanted.delete(feature);
  }
  return chosen.sort((a, b) => b.cost - a.cost);
}

/** Declares the sweeps of one of the files that share the chosen cases, so that each core gets one. */
export function sweepCases(share, shares) {
  const cases = Object.entries(CASES).filter(([, spec]) => !spec.skip && !spec.refused);
  test(`share ${share + 1} of the cases survives every fault at every write`, async ({ annotate }) => {
    const candidates = [];
    for (const [name, spec] of cases) candidates.push(...(await survey(name, spec)));
    const mine = cover(candidates).filter((_, i) => i % shares === share);
    expect(mine.length).toBeGreaterThan(0);
    for (const { name, features } of mine) {
      const { copy, args } = await damaged(CASES[name]);
      const subject = new Subject(copy, args);
      const started = performance.now();
      await sweep(subject, features.has('rebuild-timers') ? WHEEL_STRIDE : STRIDE).catch((error) =>
        Promise.reject(Object.assign(error, { message: `${name}: ${error.message}` })),
      );
      const seconds = Math.round((performance.now() - started) / 1000);
      await annotate(`${name}: ${subject.seen.size} states in ${seconds} s (${[...features].join(', ')})`);
    }
  });
}
