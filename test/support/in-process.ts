import { vi } from 'vitest';
import { main } from '../../src/cli/main.js';
import { voice } from '../../src/formats/voice.js';

/** Where `main` adds listeners that only the end of a process would remove. */
const HOOKS = [
  [process, 'SIGINT'],
  [process, 'SIGTERM'],
  [process, 'SIGHUP'],
  [process, 'SIGBREAK'],
  [process.stdout, 'error'],
  [process.stderr, 'error'],
];

/** Runs the CLI from its sources without a new process, one command at a time. `output` holds both streams. */
export async function runInProcess(args) {
  let output = '';
  const streams = { stdout: '', stderr: '' };
  const spies = Object.keys(streams).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => ((output += text), (streams[name] += text), true)),
  );
  const listeners = HOOKS.map(([emitter, event]) => emitter.listeners(event));
  try {
    voice.namesFlags = true;
    const status = await main(args);
    const isDocument = args.includes('--json') && args[0] !== 'dump';
    return { status, output, ...streams, json: isDocument ? JSON.parse(output) : undefined };
  } finally {
    voice.namesFlags = false;
    for (const spy of spies) spy.mockRestore();
    HOOKS.forEach(([emitter, event], i) => {
      for (const each of emitter.listeners(event)) if (!listeners[i].includes(each)) emitter.off(event, each);
    });
  }
}
