import { defineConfig } from 'tsup';
import { noteInlined, writeInlinedLicences } from './scripts/licences.js';
import { pageAssetsForEsbuild } from './scripts/page-assets.js';

const common = {
  target: 'node20',
  shims: true,
  removeNodeProtocol: false,
  loader: { '.wasm': 'binary' },
  esbuildPlugins: [pageAssetsForEsbuild, noteInlined],
  onSuccess: async () => writeInlinedLicences(),
};

/** V8 reads a source that is all ASCII twice as fast, and esbuild leaves the letters of a regular expression as they are. */
const asciiOnly = {
  name: 'ascii-only',
  renderChunk: (code: string) => ({
    code: code.replace(/[\u0080-\uffff]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`),
  }),
};

export default defineConfig([
  {
    ...common,
    entry: { index: 'src/index.ts', formats: 'src/formats/index.ts' },
    format: ['esm', 'cjs'],
    // Both entries must share one copy of the error classes, or `instanceof` fails between them.
    splitting: true,
    dts: { banner: '/// <reference lib="esnext.disposable" />', compilerOptions: { ignoreDeprecations: '6.0' } },
  },
  // CommonJS starts sooner, and so does one file that is minified.
  {
    ...common,
    noExternal: ['binary-parser', 'chardet', 'dot-properties', 'lru-cache'],
    plugins: [asciiOnly],
    entry: { cli: 'src/cli/start.ts', 'scan-worker': 'src/store/scan/worker.ts' },
    format: 'cjs',
    splitting: false,
    minify: true,
  },
]);
