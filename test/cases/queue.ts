export const QUEUE_CASES = {};
