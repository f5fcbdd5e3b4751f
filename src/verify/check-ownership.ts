import type { Finding } from '../analysis/catalogue.js';
import type { CheckContext } from './context.js';

export const checkOwnership: (context: CheckContext) => Iterable<Finding> = () => [];
