import fs from 'node:fs';
import { defineConfig } from 'vitest/config';

/** Does for the sources what the build's `binary` loader does for the package. */
const wasmAsBytes = {
  name: 'wasm-as-bytes',
  enforce: 'pre',
  load: (id) =>
    id.endsWith('.wasm') ? `export default Buffer.from('${fs.readFileSync(id, 'base64')}', 'base64');` : null,
};

export default defineConfig({
  plugins: [wasmAsBytes],
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/broker/**', 'test/sweep/**'],
    setupFiles: 'test/support/no-fsync.js',
    testTimeout: 90_000,
    maxWorkers: '100%',
  },
});
