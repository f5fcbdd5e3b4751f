/** The bodies behind test/fixtures/frames. They are computed, so that only their small compressed forms are kept. */

function randomNumbers(seed) {
  return (limit) => {
    seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
    return (seed >>> 8) % limit;
  };
}

function orders(count, seed) {
  const next = randomNumbers(seed);
  const states = ['created', 'paid', 'shipped', '已退款'];
  const order = () =>
    JSON.stringify({ id: next(1e6), state: states[next(4)], cents: next(5000), note: 'x'.repeat(next(9)) });
  return Array.from({ length: count }, order).join('\n');
}

export const SAMPLE_BODIES = {
  empty: () => Buffer.alloc(0),
  orders: () => Buffer.from(orders(80, 1)),
  /** Does not compress, so it is stored in a raw block. */
  noise: () => {
    const next = randomNumbers(2);
    return Buffer.from(Array.from({ length: 300 }, () => next(256)));
  },
  /** Several zstd blocks with fresh text in each, so that later ones reuse the tables of earlier ones. */
  pages: () => Buffer.from(Array.from({ length: 8 }, (_, page) => orders(25, page).repeat(40)).join('')),
  /** Two LZ4 blocks, which hold 4 MiB each. */
  long: () => Buffer.concat([Buffer.from(orders(20, 3)), Buffer.alloc(4 * 1024 * 1024, 7), Buffer.from(orders(20, 3))]),
};
