/** `npm test` has two minutes, so it runs the first figure. `npm run test:sweep` runs the second. */
export const effort = (quick, thorough) => (import.meta.env.MODE === 'sweep' ? thorough : quick);
