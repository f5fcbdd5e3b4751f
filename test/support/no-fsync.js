import fs from 'node:fs';

// Only a power cut can tell the difference, and on a busy disk it makes the tests several times as slow.
fs.fsyncSync = () => undefined;
