import { CONFIG_CASES } from './config.js';
import { DELAY_CASES } from './delay.js';
import { INDEX_CASES } from './index.js';
import { LOG_CASES } from './log.js';
import { QUEUE_CASES } from './queue.js';

export const CASES = { ...LOG_CASES, ...QUEUE_CASES, ...CONFIG_CASES, ...DELAY_CASES, ...INDEX_CASES };
