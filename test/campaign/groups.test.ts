// Three DLedger nodes or a controller's pair, of which any are damaged. Only what `compare` prints is run. README.md says how to run more cases.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { undoRepair } from '../../src/index.js';
import { entriesOf, harmNodes, holds } from '../support/damage/nodes.js';
import { groupOf } from '../support/dledger.js';
import { effort } from '../support/effort.js';
import { scratch } from '../support/fixtures.js';
import { followCompare } from '../support/printed-commands.js';
import { pairOf } from '../support/replicas.js';
import { open } from '../support/samples.js';
import { tree } from '../support/tree.js';
import { randomOf } from './faults.js';
import { readStore } from './reader.js';

const FIRST = Number(process.env.SEED ?? 0);
const CASES = Math.min(1000, Number(process.env.CASES ?? effort(2, 20)));

test.for([
  ['dledger-4.9.7', groupOf, 48],
  ['controller-5.3.3', pairOf, 0],
])(
  'in a group of %s, every node serves each message that any still had',
  { timeout: 0 },
  async ([name, replicate, head]) => {
    const [original, work] = [open(name), scratch()];
    const [entries, truth] = [entriesOf(original), readStore(original.store)];
    const failures = [];
    for (let seed = FIRST; seed < FIRST + CASES; seed++) {
      const random = randomOf(seed);
      const nodes = replicate(original, path.join(work, `${seed}`));
      const story = harmNodes(nodes, 1 + (seed % nodes.length), entries, random);
      if (process.env.KEEP) execFileSync('cp', ['-aT', path.join(work, `${seed}`), process.env.KEEP]);
      const left = new Set(
        entries.flatMap((entry) => (nodes.some((node) => holds(node, entry)) ? entry.offset + head : [])),
      );
      const before = nodes.map(({ store }) => tree(store));
      try {
        const { report, plans } = await followCompare(nodes);
        const furthest = nodes[report.furthest];
        expect(
          entries.filter((entry) => left.has(entry.offset + head) && !holds(furthest, entry)).map(({ index }) => index),
        ).toEqual([]);
        if (left.size === entries.length) expect(plans.flatMap(({ losses }) => losses)).toEqual([]);
        report.nodes.forEach(({ committedEnd, end }, i) => {
          const { queues, cursors, offsets } = readStore(nodes[i].store);
          if (left.size === entries.length) expect([cursors, offsets], `n${i}`).toEqual([truth.cursors, truth.offsets]);
          for (const [name, { served }] of truth.queues)
            for (const [at, { offset, bytes }] of served)
              if (left.has(offset) && offset < Math.min(committedEnd ?? end, end))
                expect(queues.get(name)?.served.get(at)?.bytes.equals(bytes), `n${i} ${name}/${at}`).toBe(true);
        });
        for (const { store } of plans.filter(({ applied }) => applied)) await undoRepair(store);
        expect(nodes.map(({ store }) => tree(store))).toEqual(before);
      } catch (error) {
        failures.push(`SEED=${seed} ${story.join('; ')}\n  ${error.message.slice(0, 700)}`);
      }
      fs.rmSync(path.join(work, `${seed}`), { recursive: true });
    }
    if (process.env.CASES) process.stdout.write(`${failures.join('\n')}\n`);
    expect(failures.length, failures[0]).toBe(0);
  },
);
