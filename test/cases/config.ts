export const CONFIG_CASES = {};
