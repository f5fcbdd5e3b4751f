export const INDEX_CASES = {};
