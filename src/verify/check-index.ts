import type { Finding } from '../analysis/catalogue.js';
import type { CheckContext } from './context.js';

export const checkIndex: (context: CheckContext) => Iterable<Finding> = () => [];
