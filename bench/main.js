// Usage: npm run bench -- [case...] [--all] [--rounds n] [--dir folder] [--against checkout]
// [--capped cgroup] [--gib 1,4] [--fault word].
// README.md has the method, and docs/performance.md the results.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { corners, productionCorners } from './corners.js';
import { FAULTS } from './faults.js';
import { compileJava } from './java.js';
import { countOpens, evict, interleave } from './measure.js';
import { logQuestions, storeQuestions } from './questions.js';
import { MESSAGES, withCluster } from './resend.js';
import { filesUnder, logFiles, storesIn } from './stores.js';

const inProject = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
const cache = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'mqstore', 'bench');
const { values, positionals } = parseArgs({
  options: {
    against: { type: 'string' },
    all: { type: 'boolean' },
    capped: { type: 'string' },
    dir: { type: 'string', default: cache },
    fault: { type: 'string', default: '' },
    gib: { type: 'string' },
    rounds: { type: 'string', default: '5' },
  },
  allowPositionals: true,
});
const given = (file) => path.resolve(process.env.INIT_CWD ?? '', file);
const dir = given(values.dir);
const java = compileJava(dir, 'Stores', '4.9.7');
const stores = storesIn(dir, java);
const measure = (contenders) => interleave(contenders, Number(values.rounds));
const sizes = (byDefault) => (values.gib ?? byDefault).split(',').map(Number);

const commandOf =
  (bin) =>
  (...args) => [process.execPath, bin, ...args, '--jobs', '2'];
const mqstore = commandOf(inProject('bin/mqstore.js'));
const TIMES_AUDIT = ['--require', inProject('bench/time-audit.cjs')];
const cksum = (store) => ({ command: ['cksum', ...logFiles(store)] });
/** A time counts only if the answer was right. These stores have no key index, which `verify` mentions. */
const healthy = (store, ...flags) => ({
  command: mqstore('verify', store, '--json', ...flags),
  check: (stdout) =>
    assert.deepEqual(
      JSON.parse(stdout).findings.filter(({ severity }) => severity !== 'info'),
      [],
    ),
});

const time = ({ seconds }) => `${seconds.toFixed(2)} s`;
const both = (run) => `${time(run)}, ${run.mib.toFixed(0)} MiB`;
const ratio = (a, b) => (a.seconds / b.seconds).toFixed(2);
const share = (a, b) => `${((a.seconds / b.seconds) * 100).toFixed(1)}%`;
const space = (bytes) => (bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);
const row = (work, result) => console.log(`| ${work} | ${result} |`);

/** For a production's store. */
function lookups(store) {
  const trace = (word) => ({
    command: mqstore('trace', word, store, '--json'),
    check: (stdout) => assert.equal(JSON.parse(stdout).messages.length, 1),
  });
  const byKey = trace('order-1000041');
  const { messages } = JSON.parse(execFileSync(process.execPath, byKey.command.slice(1)));
  return { 'trace KEY': byKey, 'trace ID': trace(messages[0].events[0].offsetMsgId) };
}

/** What goes before a command, and what its row then says. */
const DISKS = [[[], '']];
if (values.capped)
  DISKS.push([['sh', '-c', 'echo $$ > "$0/cgroup.procs" && exec "$@"', values.capped], ', on the capped disk']);

/** A contender that finds none of the store in the page cache. `wrapper` goes before its command. */
function evicted(store, contender, wrapper = []) {
  const files = filesUnder(store);
  return { ...contender, command: [...wrapper, ...contender.command], before: () => evict(files) };
}

/** `list` gives the contenders of one build. With --against, each runs beside that of the other. */
function besideAnother(list) {
  const others = values.against && list(stores, commandOf(given(`${values.against}/bin/mqstore.js`)));
  for (const [work, contender] of Object.entries(list(stores, mqstore))) {
    const { ours, theirs } = measure({ ours: contender, ...(others && { theirs: others[work] }) });
    row(work, both(ours) + (theirs ? `: ${ratio(theirs, ours)} times as fast as the other (${both(theirs)})` : ''));
  }
}

const CASES = {
  production() {
    const store = stores.production();
    const { records, queues } = JSON.parse(execFileSync(process.execPath, healthy(store).command.slice(1))).checked;
    const { info } = storeQuestions(store, records, mqstore);
    const { broker, limit, ...runs } = measure({
      broker: { command: [...java, 'check', store] },
      limit: cksum(store),
      verify: healthy(store),
      'verify --quick': healthy(store, '--quick'),
      info,
      ...lookups(store),
    });
    assert.equal(records, Number(broker.stdout.trim().split('\n').at(-1)));
    row(
      `${records} records in ${queues} queues: the broker's check, and \`cksum\``,
      `${time(broker)}, and ${time(limit)}`,
    );
    for (const [name, run] of Object.entries(runs)) {
      const against = name.startsWith('trace')
        ? `${share(run, runs.verify)} of a full verify`
        : `**${ratio(broker, run)} times** as fast as the broker`;
      row(`\`${name}\` there`, `${both(run)}: ${against}`);
    }
    const files = filesUnder(store).length;
    row(
      'Files and folders that `verify` opens',
      `${(countOpens(healthy(store).command, store) / files).toFixed(2)} for each of ${files} files`,
    );
  },

  evicted() {
    const store = stores.production();
    for (const [wrapper, where] of DISKS) {
      const { limit, ...runs } = measure({
        limit: evicted(store, cksum(store), wrapper),
        verify: evicted(store, healthy(store), wrapper),
        info: evicted(store, { command: mqstore('info', store, '--json') }, wrapper),
      });
      for (const [name, run] of Object.entries(runs))
        row(
          `\`${name}\` there, evicted first${where}`,
          `${both(run)}: ${ratio(run, limit)} times the time of \`cksum\` (${time(limit)})`,
        );
    }
  },

  queues() {
    for (const gib of sizes('20'))
      for (const [wrapper, where] of DISKS) {
        // The page cache may hold one of them and not the other, so it gets neither.
        const [few, many] = [200, 50_000].map((queues) => {
          const store = stores.traffic('small', gib, queues);
          return evicted(store, healthy(store), [...wrapper, 'sh', '-c', 'ulimit -n 1024 && exec "$@"', 'sh']);
        });
        const runs = measure({ few, many });
        row(
          `\`verify\`, ${gib} GiB in 50,000 queues, evicted first, under \`ulimit -n 1024\`${where}`,
          `${both(runs.many)}: ${ratio(runs.many, runs.few)} times the time for 200 queues (${both(runs.few)}), and ${(runs.many.cpu / runs.few.cpu).toFixed(2)} times the CPU time`,
        );
      }
  },

  speed() {
    for (const size of ['large', 'small']) {
      const store = stores.traffic(size, 2);
      const { verify, broker, limit } = measure({
        verify: healthy(store),
        broker: { command: [...java, 'check', store] },
        limit: cksum(store),
      });
      const { records } = JSON.parse(verify.stdout).checked;
      assert.equal(records, Number(broker.stdout.trim().split('\n').at(-1)));
      row(
        `\`verify\`, 2 GiB of ${Math.round(2 ** 31 / records)} B records`,
        `${both(verify)}. **${ratio(broker, verify)} times** as fast as the broker's check (${time(broker)}), and ${Math.min(...verify.all.map((seconds, i) => broker.all[i] / seconds)).toFixed(2)} in the worst round; ${ratio(verify, limit)} times the time of \`cksum\` (${time(limit)})`,
      );
    }
  },

  size() {
    const [short, long] = [2, 20].map((gib) => stores.traffic('small', gib));
    const stalled = stores.stalled(long);
    const small = measure({ verify: healthy(short), limit: cksum(short) });
    const large = measure({ verify: healthy(long), limit: cksum(long) });
    const { quick, repair } = measure({
      quick: healthy(long, '--quick'),
      repair: {
        command: mqstore('repair-delay', stalled, '--json'),
        check(stdout) {
          assert.deepEqual(JSON.parse(stdout).cost, { recovered: 1000, skipped: 0, duplicated: 0 });
          execFileSync(process.execPath, [inProject('bin/mqstore.js'), 'undo', stalled]);
        },
      },
    });
    const growth = (name) => (large[name].seconds / small[name].seconds / 10).toFixed(2);
    row(
      '`verify`, 20 GiB of small records',
      `${both(large.verify)}. Time per byte is ${growth('verify')} of that on 2 GiB; for \`cksum\` it is ${growth('limit')}`,
    );
    row('`verify --quick` there', `${both(quick)}: ${share(quick, large.verify)} of a full verify`);
    row(
      '`repair-delay` there, for a stall in the last file',
      `${both(repair)}: ${share(repair, large.verify)} of a full verify`,
    );
  },

  inspect() {
    const store = stores.traffic('small', 2);
    const { records } = JSON.parse(execFileSync(process.execPath, healthy(store).command.slice(1))).checked;
    for (const [name, run] of Object.entries(measure(storeQuestions(store, records, mqstore))))
      row(`\`${name}\`, 2 GiB of small records`, both(run));
  },

  layouts() {
    for (const gib of sizes('1')) {
      const plain = healthy(stores.traffic('small', gib));
      const layouts = {
        'queues in RocksDB': { ...stores.rocksDb(gib), kinds: ['plain', 'rocksdb'] },
        DLedger: { ...stores.dledger(gib), kinds: ['dledger', 'files'] },
      };
      for (const [name, { store, records, kinds }] of Object.entries(layouts)) {
        const { baseline, ...runs } = measure({
          baseline: plain,
          verify: healthy(store),
          info: storeQuestions(store, records, mqstore).info,
        });
        const { checked, notChecked } = JSON.parse(runs.verify.stdout);
        const { layout } = JSON.parse(runs.info.stdout);
        assert.deepEqual([checked.records, checked.queues, notChecked], [records, 200, []]);
        assert.deepEqual([layout.log, layout.queues], kinds);
        for (const [command, run] of Object.entries(runs)) {
          const cpu = (run.cpu / baseline.cpu).toFixed(2);
          row(
            `\`${command}\`, ${gib} GiB of small records, ${name}`,
            `${both(run)}: ${ratio(run, baseline)} times the time of \`verify\` on a plain store of that size, and ${cpu} times the CPU time`,
          );
        }
      }
    }
  },

  logs() {
    for (const [name, run] of Object.entries(measure(logQuestions(dir, inProject)))) {
      row(`\`${name}\`, a log of 1 GiB`, both(run));
    }
  },

  pending() {
    const { verify } = measure({ verify: healthy(stores.pending(10_000_000)) });
    assert.equal(JSON.parse(verify.stdout).delayLevels[0].pending, 10_000_000);
    row('`verify`, 10 million pending delayed messages', both(verify));
  },

  damage() {
    const original = stores.traffic('small', 2);
    const damaged = (store) => ({ command: mqstore('verify', store), status: 1 });
    const runs = measure({
      'every unit wrong': damaged(stores.wrongUnits(original)),
      '1 GiB of it noise': damaged(stores.noise(original)),
    });
    for (const [name, run] of Object.entries(runs)) {
      row(
        `\`verify\`, 2 GiB of small records, ${name}`,
        `${both(run)}, a report of ${run.stdout.split('\n').length - 1} lines`,
      );
    }
  },

  repair() {
    const conf = ['--conf', stores.conf()];
    for (const [name, { harm, step }] of Object.entries(FAULTS)) {
      if (!name.includes(values.fault)) continue;
      for (const gib of sizes('2')) {
        const store = stores.damaged(stores.traffic('large', gib), name, harm);
        let backup;
        const audits = [];
        const { verify, repair } = measure({
          verify: { command: mqstore('verify', store, '--json', ...conf), status: 1, countsReads: true },
          repair: {
            command: mqstore('repair', store, '--json', '--accept-loss', ...conf).toSpliced(1, 0, ...TIMES_AUDIT),
            countsReads: true,
            check(stdout, stderr, seconds) {
              const audit = Number(/^audit (.*)$/m.exec(stderr)[1]) / 1000;
              if (backup !== undefined) audits.push(audit / (seconds - audit));
              const { steps, backup: folder } = JSON.parse(stdout);
              assert(steps.some(({ kind }) => kind === step));
              // The first round is not timed, and shows that the repair works: an error would throw.
              if (backup === undefined) execFileSync(process.execPath, [inProject('bin/mqstore.js'), 'verify', store]);
              backup = filesUnder(folder).reduce((sum, file) => sum + fs.statSync(file).blocks * 512, 0);
              execFileSync(process.execPath, [inProject('bin/mqstore.js'), 'undo', store]);
              fs.rmSync(path.join(store, '.mqstore'), { recursive: true });
            },
          },
        });
        const more = `${(repair.seconds - verify.seconds).toFixed(2)} s and ${space(repair.read - verify.read)} of reads`;
        row(
          `\`repair\`, ${gib} GiB, ${name}`,
          `${both(repair)}: ${more} more than \`verify\` (${both(verify)}). Backup: ${space(backup)}. The audit adds ${(100 * audits.sort((a, b) => a - b)[audits.length >> 1]).toFixed(1)}%`,
        );
      }
    }
  },

  corners: () => besideAnother(corners),

  incidents: () => besideAnother(productionCorners),

  lookups() {
    for (const [name, run] of Object.entries(measure(lookups(stores.production(20_480)))))
      row(`\`${name}\`, a production's store of 20 GiB`, both(run));
  },

  resend() {
    const { java, all, tenth } = withCluster(dir, inProject('bin/mqstore.js'), measure);
    const rate = ({ seconds }) => `${Math.round(MESSAGES / seconds).toLocaleString('en')} a second`;
    row(
      '`resend`, a million messages',
      `${both(all)}: ${rate(all)}, ${ratio(java, all)} times the Java client's ${rate(java)}`,
    );
    row('`resend`, a tenth of them', both(tenth));
  },

  startup() {
    const sample = path.join(dir, 'stalled-4.5.2');
    fs.rmSync(sample, { recursive: true, force: true });
    execFileSync('tar', ['-xSzf', inProject('test/fixtures/stalled-4.5.2.tar.gz'), '-C', dir]);
    const contenders = {
      verify: { command: mqstore('verify', `${sample}/store`), status: 1 },
      bare: { command: [process.execPath, '-e', '0'] },
    };
    const { verify, bare } = interleave(contenders, 21);
    row(
      '`verify`, the stalled sample',
      `${(verify.seconds * 1000).toFixed(0)} ms: ${ratio(verify, bare)} times a bare \`node -e 0\``,
    );
  },
};

const names =
  positionals.length > 0
    ? positionals
    : values.all
      ? Object.keys(CASES)
      : ['production', 'evicted', 'speed', 'startup'];
const unknown = names.find((name) => !Object.hasOwn(CASES, name));
if (unknown) throw new Error(`There is no case ${unknown}. There are: ${Object.keys(CASES).join(', ')}.`);
console.log(
  `${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${(os.totalmem() / 2 ** 30).toFixed(0)} GiB, Node ${process.versions.node}\n`,
);
row('Work', 'Time and peak memory');
row('---', '---');
for (const name of names) CASES[name]();
