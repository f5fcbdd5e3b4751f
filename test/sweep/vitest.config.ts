import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  plugins: base.plugins,
  test: {
    include: [
      'test/sweep/*.test.ts',
      'test/verify/{one-byte,special-queues}.test.ts',
      'test/store/scan-records.test.ts',
      'test/inspect/{damaged-stores,dump-seeking,info,trace-samples,traffic-counts}.test.ts',
      'test/repair/{mixed-damage,read-back,matching}.test.ts',
    ],
    setupFiles: ['test/support/no-fsync.js', 'test/support/no-brokers.js', 'test/sweep/setup.ts'],
    testTimeout: 1_800_000,
    maxWorkers: '100%',
    reporters: 'verbose',
  },
});
