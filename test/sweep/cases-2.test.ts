import { sweepCases } from './cases.js';

sweepCases(1, 2);
