import fs from 'node:fs';
import { defineConfig } from 'vitest/config';
import { pageAssetsForVite } from './scripts/page-assets.js';

// The tests expect English, whatever the locale of the machine.
process.env.LC_MESSAGES = 'C';
delete process.env.LC_ALL;

/** Does for the sources what the build's `binary` loader does for the package. */
const wasmAsBytes = {
  name: 'wasm-as-bytes',
  enforce: 'pre',
  load: (id) =>
    id.endsWith('.wasm') ? `export default Buffer.from('${fs.readFileSync(id, 'base64')}', 'base64');` : null,
};

const plugins = [wasmAsBytes, pageAssetsForVite];

const WITH_BROKERS = ['test/repair/guard.test.ts', 'test/verify/live.test.ts'];
const WITH_OWN_MOCKS = ['test/repair/interruptions.test.ts', 'test/repair/audit.test.ts'];
/** `npm test` has no time for these, so the sweep runs them. */
export const SLOW = [
  'test/docs/examples.test.ts',
  'test/cli/{commands,failures}.test.ts',
  'test/verify/{config,damage,dledger,forecast,one-byte,reach,rocksdb-queues,settings,special-queues,timers}.test.ts',
  'test/repair/{config,cursors,evidence,key-index,log,outside,queues,timers}.test.ts',
];
const NO_FSYNC = 'test/support/no-fsync.js';
const ROOMY_DISK = 'test/support/roomy-disk.js';
const NO_BROKERS = 'test/support/no-brokers.js';

export default defineConfig({
  plugins,
  test: {
    maxWorkers: '100%',
    projects: [
      // Loading the sources anew for each file would take a fifth of the run.
      {
        name: 'unit',
        include: ['test/**/*.test.ts'],
        exclude: [
          'test/broker/**',
          'test/browser/**',
          'test/install/**',
          'test/platforms/**',
          'test/sweep/**',
          ...WITH_BROKERS,
          ...WITH_OWN_MOCKS,
          ...SLOW,
        ],
        setupFiles: [ROOMY_DISK, NO_FSYNC, NO_BROKERS],
        isolate: false,
        restoreMocks: true,
        unstubEnvs: true,
      },
      { name: 'mocked', include: WITH_OWN_MOCKS, setupFiles: [ROOMY_DISK, NO_FSYNC, NO_BROKERS] },
      { name: 'live', include: WITH_BROKERS, setupFiles: [ROOMY_DISK, NO_FSYNC] },
    ].map((test) => ({ plugins, test: { testTimeout: 90_000, ...test } })),
  },
});
