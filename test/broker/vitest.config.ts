import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: {
    include: ['test/broker/*.test.ts'],
    globalSetup: 'test/broker/harness/global-setup.ts',
    // A case runs one broker at a time, and a starting broker keeps a core busy.
    maxWorkers: 2,
    testTimeout: 240_000,
    hookTimeout: 60_000,
    reporters: 'verbose',
  },
});
