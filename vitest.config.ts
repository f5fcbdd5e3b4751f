import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/broker/**'],
    setupFiles: 'test/support/no-fsync.js',
    testTimeout: 90_000,
    maxWorkers: '100%',
  },
});
