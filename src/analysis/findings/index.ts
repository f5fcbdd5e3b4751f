import type { Entry } from './entry.js';

export const INDEX_FINDINGS = {} as const satisfies Record<string, Entry>;
