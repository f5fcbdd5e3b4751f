// With `node --import`: root may do anything, so under root the CLI becomes `nobody` once it has loaded.
import 'fs-native-extensions';
import 'koffi';
import bundle from '../../bin/bundle.js';

bundle.load();

if (process.getuid() === 0) process.setuid(65534);
