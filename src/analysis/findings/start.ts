import type { Entry } from './entry.js';

export const START_FINDINGS = {} as const satisfies Record<string, Entry>;
