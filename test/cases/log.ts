export const LOG_CASES = {};
