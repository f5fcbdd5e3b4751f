import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/**/*.test.ts'], exclude: ['test/broker/**'], testTimeout: 90_000, maxWorkers: '100%' },
});
