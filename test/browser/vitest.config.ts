import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  plugins: base.plugins,
  test: { include: ['test/browser/*.test.ts'], testTimeout: 90_000, hookTimeout: 90_000, reporters: 'verbose' },
});
