import { vi } from 'vitest';

vi.mock('../../src/repair/executor/apply.js', { spy: true });
