import { vi } from 'vitest';

// Looking through /proc would take most of a sweep's time. guard.test.ts covers it.
vi.mock('../../src/store/broker-presence.js', () => ({
  findAnyBroker: () => undefined,
  findRunningBroker: () => undefined,
}));

vi.mock('../../src/repair/executor/apply.js', { spy: true });
