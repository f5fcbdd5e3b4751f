export const DELAY_CASES = {};
