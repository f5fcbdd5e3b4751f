// The entry of the command line. The order of these two matters.

import './language.js';

export { main } from './main.js';
