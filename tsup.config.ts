import { defineConfig } from 'tsup';

const common = { target: 'node20', shims: true, removeNodeProtocol: false, loader: { '.wasm': 'binary' } };

export default defineConfig([
  {
    ...common,
    entry: { index: 'src/index.ts', formats: 'src/formats/index.ts' },
    format: ['esm', 'cjs'],
    // Both entries must share one copy of the error classes, or `instanceof` fails between them.
    splitting: true,
    dts: { banner: '/// <reference lib="esnext.disposable" />', compilerOptions: { ignoreDeprecations: '6.0' } },
  },
  // CommonJS starts sooner.
  {
    ...common,
    entry: { cli: 'src/cli/main.ts', 'scan-worker': 'src/store/scan/worker.ts' },
    format: 'cjs',
    splitting: false,
  },
]);
