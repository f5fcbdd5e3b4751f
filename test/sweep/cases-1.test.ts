import { sweepCases } from './cases.js';

sweepCases(0, 2);
